package compare

import "math"

// Estimate is a mean over seeds.
type Estimate struct {
	Mean float64 `json:"mean"`
	// Margin is half the width of its 95% confidence interval, by Student's t. With
	// one seed there is no interval, and it is 0.
	Margin float64 `json:"margin_95"`
	// Values is by seed.
	Values []float64 `json:"values"`
}

func estimate(values []float64) Estimate {
	e, n, squares := Estimate{Values: values}, float64(len(values)), 0.0
	for i, value := range values { // Welford's method, which leaves equal values no margin
		step := value - e.Mean
		e.Mean += step / float64(i+1)
		squares += step * (value - e.Mean)
	}
	if n > 1 {
		e.Margin = student(len(values)-1) * math.Sqrt(squares/(n-1)/n)
	}
	return e
}

// student returns the 97.5% point of the t distribution, to three decimals.
func student(freedom int) float64 {
	if few := []float64{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262}; freedom <= len(few) {
		return few[freedom-1]
	}
	n := float64(freedom) // the Cornish-Fisher expansion about the normal's point
	return 1.959964 + (2.372271+(2.822499+2.555850/n)/n)/n
}
