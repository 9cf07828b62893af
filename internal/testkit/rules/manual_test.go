package rules_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func found(pattern, file string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(Must(os.ReadFile(file))), -1) {
		all = append(all, match[1])
	}
	return all
}

func TestTheManualsLinksAndTestsExist(t *testing.T) {
	var tests []string
	Check(t, filepath.WalkDir("../../..", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			tests = append(tests, found(`func (Test\w+)`, path)...)
		}
		return err
	}))
	for _, page := range append(Must(filepath.Glob("../../../docs/*.md")), "../../../README.md") {
		for _, name := range found("`(Test\\w+)`", page) {
			if !slices.Contains(tests, name) {
				t.Errorf("%s names %s, which is no test", page, name)
			}
		}
		for _, link := range found(`\]\(([^):]+)\)`, page) {
			path, heading, _ := strings.Cut(link, "#")
			target := filepath.Join(filepath.Dir(page), path)
			if path == "" {
				target = page
			}
			if _, err := os.Stat(target); err != nil || heading != "" && !slices.ContainsFunc(found(`(?m)^#+ (.*)`, target), func(title string) bool {
				return heading == strings.NewReplacer(" ", "-", ",", "", "'", "").Replace(strings.ToLower(title))
			}) {
				t.Errorf("%s links to %s, which is not there", page, link)
			}
		}
	}
}
