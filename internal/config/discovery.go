package config

// Discovery is what an operator adds to the built-in search for personal data.
type Discovery struct {
	Rules     []Rule            `json:"rules"`
	Overrides map[string]string `json:"overrides"` // a field's kind, or "none"
}

// Rule is a kind of personal data, known by its field's name or by its text.
type Rule struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`    // a regular expression for the field
	Pattern string `json:"pattern"` // a regular expression for the value
	Class   Class  `json:"class"`
}

func (d *Discovery) settle() *Error { return nil }
