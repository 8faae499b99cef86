package account

// Add takes in the counts, hours and bill of another cluster that has the same
// policy. Waits and the makespan are left to the caller, who knows of forwarded tasks.
func (s *Summary) Add(o Summary) {
	s.Policy, s.Hold, s.Accounting, s.MaxQueued = o.Policy, o.Hold, o.Accounting, max(s.MaxQueued, o.MaxQueued)
	s.PrivateNodes, s.PublicNodes = s.PrivateNodes+o.PrivateNodes, s.PublicNodes+o.PublicNodes
	s.Tasks, s.Completed, s.Failed, s.Unfinished = s.Tasks+o.Tasks, s.Completed+o.Completed, s.Failed+o.Failed, s.Unfinished+o.Unfinished
	s.Moves, s.Withdrawn, s.Parks = s.Moves+o.Moves, s.Withdrawn+o.Withdrawn, s.Parks+o.Parks
	s.PrivateHours, s.PublicHours, s.BilledHours = s.PrivateHours+o.PrivateHours, s.PublicHours+o.PublicHours, s.BilledHours+o.BilledHours
	s.EgressBytes, s.Cost = s.EgressBytes+o.EgressBytes, s.Cost+o.Cost
	bill := &s.Bill
	bill.Fixed, bill.Nodes, bill.Power = bill.Fixed+o.Bill.Fixed, bill.Nodes+o.Bill.Nodes, bill.Power+o.Bill.Power
	bill.Rent, bill.Egress = bill.Rent+o.Bill.Rent, bill.Egress+o.Bill.Egress
}
