package cast

import "chevron/fault"

func (c conversion) unsupported() (method, error) {
	return method{}, fault.New(fault.Unsupported, "cannot cast %s to %s", c.from, c.to)
}
func (c conversion) nested() (method, error)       { return c.unsupported() }
func (c conversion) formatNested() (method, error) { return c.unsupported() }
func (c conversion) parseNested() (method, error)  { return c.unsupported() }
func (c conversion) toJSON() (method, error)       { return c.unsupported() }
func (c conversion) fromJSON() (method, error)     { return c.unsupported() }
