package clientconfig

import (
	"context"
	"sync"
	"time"
)

const (
	// minMargin is the least time before its expiry at which a token is replaced. A session ends with
	// its token, clients renew a second or two early, and a broker refuses two renewals within a second.
	minMargin = 4 * time.Second
	// retryPause keeps a crowd of connections from hammering a token server that is down.
	retryPause = time.Second
	// refreshWait is how long a login waits for a new token while the old one still works.
	refreshWait = time.Second
)

// tokenCache shares one token among all connections, with one fetch under way at most.
// oauth2.ReuseTokenSource would fail logins while the old token is still good, and ignores contexts.
type tokenCache struct {
	fetch func() (token string, lifetime time.Duration, err error)

	mu        sync.Mutex
	token     string
	expiry    time.Time
	err       error // from the last fetch
	nextFetch time.Time
	fetching  chan struct{} // closed when the fetch ends; nil when none is under way
}

func (c *tokenCache) get(ctx context.Context) (string, error) {
	if fetched, left := c.refreshIfDue(); fetched != nil {
		var timeout <-chan time.Time
		if left > refreshWait {
			timeout = time.After(min(refreshWait, left/2))
		}
		select {
		case <-fetched:
		case <-timeout:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil && !time.Now().Before(c.expiry) {
		return "", c.err
	}
	return c.token, nil
}

// refreshIfDue returns the fetch to wait for, if any, and how long the present token lasts.
func (c *tokenCache) refreshIfDue() (fetched <-chan struct{}, left time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fetching == nil && !time.Now().Before(c.nextFetch) {
		c.fetching = make(chan struct{})
		go c.refresh()
	}
	return c.fetching, time.Until(c.expiry)
}

func (c *tokenCache) refresh() {
	token, lifetime, err := c.fetch()
	now := time.Now().Round(0) // the wall clock, which runs on while a laptop sleeps
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = err
	c.nextFetch = now.Add(retryPause)
	if err == nil {
		c.token = token
		c.expiry = now.Add(lifetime)
		c.nextFetch = now.Add(usefulLife(lifetime))
	}
	close(c.fetching)
	c.fetching = nil
}

// usefulLife leaves a quarter of a token's life unused. Sessions are renewed later
// than that in their own life, so a renewal gets a fresh token.
func usefulLife(lifetime time.Duration) time.Duration {
	return max(lifetime-max(lifetime/4, minMargin), lifetime/10)
}
