package gate

import "context"

type (
	exchangeKey struct{}
	classKey    struct{}
)

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

// Degraded reports whether the request should be answered the cheap way,
// because degraded mode is on at this gate or at a trusted proxy before it.
func Degraded(ctx context.Context) bool {
	x := exchangeOf(ctx)
	return x != nil && x.degraded
}

// TransactionID returns the request's transaction ID, for log lines. It is
// empty outside a gate.
func TransactionID(ctx context.Context) string {
	if x := exchangeOf(ctx); x != nil {
		return x.id[0]
	}
	return ""
}

// ClassOf returns the class set by [WithClass], else that of the request being
// served, else [Normal].
func ClassOf(ctx context.Context) Class {
	if class, ok := ctx.Value(classKey{}).(Class); ok {
		return class
	}
	if x := exchangeOf(ctx); x != nil {
		return x.class
	}
	return Normal
}

// WithClass sets the class of the calls that [Gate.Transport] makes under ctx.
func WithClass(ctx context.Context, class Class) context.Context {
	return context.WithValue(ctx, classKey{}, min(max(class, Health), Batch))
}
