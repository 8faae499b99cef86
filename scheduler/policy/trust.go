package policy

func useTrust(s *Setup) { s.booker().trusts = true }

// padding returns the share by which bookings on a node are lengthened: by how
// much its latest tasks have overrun their predictions on average.
func (b *booker) padding(c *calendar) float64 {
	if !b.trusts {
		return 0
	}
	return max(c.errors.mean(), 0)
}
