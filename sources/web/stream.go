package web

import (
	"context"
	"io"
	"net/http"
	"time"
)

// Stream sends a request and hands the reply to read as it arrives, whatever its
// status. The timeout bounds each silence, not the whole.
func (c *Client) Stream(request *http.Request, read func(status int, body io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	silence := time.AfterFunc(c.Timeout, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()
	response, err := c.http.Do(request.WithContext(ctx))
	if err != nil {
		return c.explain(err)
	}
	defer response.Body.Close()
	body := &watchedBody{body: response.Body, silence: silence, timeout: c.Timeout}
	if err = read(response.StatusCode, body); err != nil && body.err != nil {
		return c.explain(body.err)
	}
	return err
}

type watchedBody struct {
	body    io.Reader
	silence *time.Timer
	timeout time.Duration
	err     error
}

func (b *watchedBody) Read(into []byte) (int, error) {
	b.silence.Reset(b.timeout)
	n, err := b.body.Read(into)
	b.silence.Stop()
	if err != nil && err != io.EOF {
		b.err = err
	}
	return n, err
}
