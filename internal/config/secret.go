package config

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// Secret is text that may come from the environment or a file. It never prints.
type Secret struct {
	Value string `json:"value" short:"yes"` // may hold ${NAME}
	Env   string `json:"env"`
	File  Path   `json:"file"`
}

// Format hides the secret from every verb of package fmt.
func (Secret) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "[secret]") }

// MarshalText hides the secret from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte("[secret]"), nil }

// IsZero reports whether the secret was left out.
func (s Secret) IsZero() bool { return s == Secret{} }

var variable = regexp.MustCompile(`\$\{\w+\}`)

// Reveal returns the text. It is read only when needed, so a command that uses
// no secret works without them.
func (s Secret) Reveal() (text string, err error) {
	if s.File != "" {
		data, err := os.ReadFile(string(s.File))
		return strings.TrimRight(string(data), "\r\n"), err
	}
	if s.Env != "" {
		return getenv(s.Env)
	}
	text = variable.ReplaceAllStringFunc(s.Value, func(ref string) string {
		value, unset := getenv(ref[2 : len(ref)-1])
		err = cmp.Or(err, unset)
		return value
	})
	return text, err
}

func getenv(name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("the environment variable %s is not set; set it", name)
}
