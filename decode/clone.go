package decode

import "slices"

// Clone returns a copy that may be kept after the handler has returned, and
// given to a Parser later. It shares Conn, which never changes.
func (x *Exchange) Clone() *Exchange {
	kept := *x
	kept.Request.Raw = slices.Clone(x.Request.Raw)
	kept.Response.Raw = slices.Clone(x.Response.Raw)
	return &kept
}
