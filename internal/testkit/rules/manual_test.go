// The manual's links, and what its pages may not say.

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

const repository = "../../.."

// filesUnder returns the files in a folder of the repository and its subfolders
// that have one of the extensions.
func filesUnder(t *testing.T, folder string, extensions ...string) (files []string) {
	Check(t, filepath.WalkDir(filepath.Join(repository, folder), func(path string, _ fs.DirEntry, err error) error {
		if slices.Contains(extensions, filepath.Ext(path)) {
			files = append(files, path)
		}
		return err
	}))
	if len(files) == 0 {
		t.Fatalf("%s has no file that ends in %v", folder, extensions)
	}
	return files
}

func manualPages(t *testing.T) []string {
	return append(filesUnder(t, "docs", ".md"), filepath.Join(repository, "README.md"))
}

// found returns the first group of each match of a pattern.
func found(pattern, text string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

func contentOf(file string) string { return string(Must(os.ReadFile(file))) }

// proseOf returns a page without its blocks of code, in which # begins a comment.
func proseOf(page string) string {
	return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(contentOf(page), "")
}

func linksOf(page string) []string { return found(`\]\(([^):]+)\)`, proseOf(page)) }

// anchorsOf returns the anchors that GitHub gives a page's headings.
func anchorsOf(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range found(`(?m)^#+ (.*)`, proseOf(page)) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, page := range manualPages(t) {
		for _, link := range linksOf(page) {
			path, anchor, _ := strings.Cut(link, "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", page, link)
			} else if anchor != "" && !slices.Contains(anchorsOf(target), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, link)
			}
		}
	}
}

func TestTheManualsIndexListsEveryPage(t *testing.T) {
	docs := filepath.Join(repository, "docs")
	listed := append(linksOf(filepath.Join(docs, "README.md")), "README.md")
	for _, page := range filesUnder(t, "docs", ".md") {
		if name := Must(filepath.Rel(docs, page)); !slices.Contains(listed, name) {
			t.Errorf("docs/README.md does not link to %s", name)
		}
	}
}

func TestTheManualNamesNoTest(t *testing.T) {
	for _, page := range manualPages(t) {
		for _, name := range found(`\b((?:Test|Benchmark|Fuzz)[A-Z]\w+)`, contentOf(page)) {
			t.Errorf("%s names %s; say what is checked instead", page, name)
		}
	}
}

func TestThePagesThatTheSourceMentionsExist(t *testing.T) {
	for _, file := range filesUnder(t, ".", ".go", ".js", ".html", ".yaml", ".yml") {
		for _, page := range found(`[\s"(](docs/[\w/-]+\.md)`, contentOf(file)) {
			if _, err := os.Stat(filepath.Join(repository, page)); err != nil {
				t.Errorf("%s mentions %s, which is not there", file, page)
			}
		}
	}
}

func TestTheSourcePathsThatTheManualNamesExist(t *testing.T) {
	// A path is known by its first folder, since pages also name routes and a user's own files.
	// A route may start with budget too, so there only a Go file counts.
	const sourcePath = "`((?:\\.ci|cmd|docs|examples|experiments|internal|mechanism|sink|window)/[\\w./-]+|budget/\\w+\\.go)`"
	checked := 0
	for _, page := range manualPages(t) {
		for _, path := range found(sourcePath, proseOf(page)) {
			checked++
			if _, err := os.Stat(filepath.Join(repository, path)); err != nil {
				t.Errorf("%s names %s, which is not there", page, path)
			}
		}
	}
	if checked == 0 {
		t.Error("no page names a source path, so the pattern has stopped matching")
	}
}
