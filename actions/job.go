package actions

// A job is work that may take longer than a step should.
type job struct {
	done chan struct{}
	err  error
}

func (c *conductor) launch(name string, work func() error) {
	j := &job{done: make(chan struct{})}
	c.jobs[name] = j
	c.runner.tending.Go(func() {
		defer close(j.done)
		j.err = work()
	})
}

// await starts work under a name, unless it is under way, and reports whether it
// has ended. After that the name is free again.
func (c *conductor) await(name string, work func() error) (ended bool, err error) {
	if c.jobs[name] == nil {
		c.launch(name, work)
	}
	j := c.jobs[name]
	select {
	case <-j.done:
		delete(c.jobs, name)
		// An agent that is stopping has not seen it fail.
		return c.runner.ctx.Err() == nil, j.err
	default:
		return false, nil
	}
}
