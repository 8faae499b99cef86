package chaos

import (
	"encoding/xml"
	"time"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Seconds  float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns the expectations as a JUnit XML file with one test case for each.
func (all Expectations) JUnit(name string, took time.Duration) ([]byte, error) {
	suite := junitSuite{Name: name, Tests: len(all), Seconds: took.Round(time.Millisecond).Seconds()}
	for _, e := range all {
		c := junitCase{Name: e.Name, Class: name, Output: e.Seen}
		if !e.Held {
			c.Failure, c.Output = &junitFailure{e.Headline(), e.Seen}, ""
			suite.Failures++
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}
