package fleet

// InitCommand is the argument with which drover must call Init.
const InitCommand = "machine-init"

// The files in a machine's directory.
const (
	controlName = "control"
	logName     = "log"
	keyName     = "node.key"
)

// action is what an Init can be told to do. A fleet and its Inits are one
// binary, so their messages need no version.
type action string

const (
	startProgram action = "start"
	killProgram  action = "kill"
	freezeAll    action = "freeze"
	thawAll      action = "thaw"
)

type order struct {
	Action action   `json:"action"`
	Args   []string `json:"args,omitempty"`
	Dir    string   `json:"dir,omitempty"`
}

// notice answers an order, or says that the program has ended unasked.
type notice struct {
	Error   string `json:"error,omitempty"`
	Crashed bool   `json:"crashed,omitempty"`
}

// Init's first argument says whether it must mount a /proc for its namespace.
const (
	ownProc   = "own-proc"
	givenProc = "given-proc"
)
