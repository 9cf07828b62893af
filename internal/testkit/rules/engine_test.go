// The house rules that are about the parts of the engine.

package rules_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Every part reads its metric's plan, and package metric imports mechanism and
// budget. So these rules are about what a part imports itself.
func TestEachPartOfTheEngineKnowsOnlyItsOwnJob(t *testing.T) {
	imports := list(t, "Imports")
	// A name stands for the packages under it too.
	for part, strangers := range map[string]string{
		"bound":      "mechanism budget sink internal/engine/accumulate internal/engine/account internal/engine/catalog",
		"sharded":    "mechanism budget sink time internal/engine/accumulate internal/engine/account",
		"accumulate": "budget internal/ingest internal/engine/bound internal/engine/account internal/engine/catalog",
		"catalog":    "mechanism internal/ingest internal/engine/bound internal/engine/accumulate internal/engine/account",
		"account":    "internal/ingest internal/engine/bound internal/engine/accumulate",
		"report":     "internal/ingest internal/store internal/engine",
		"journal":    "mechanism budget internal/ingest internal/store internal/engine",
	} {
		onlyUses(t, imports, "internal/engine/"+part, func(used string) bool {
			return slices.ContainsFunc(strings.Fields(strangers), func(stranger string) bool {
				return strings.HasPrefix(used+"/", stranger+"/")
			})
		})
	}
}

func TestTheLedgerAllowancesAndAccumulatorsEachHaveOneKeeper(t *testing.T) {
	imports := list(t, "Imports")
	for _, rule := range []struct{ from, names, holders string }{
		{"budget", "Ledger NewLedger RestoreLedger", "internal/engine/account"},
		{"window", "Allowances NewAllowances", "internal/engine/bound"},
		{"mechanism", "Aggregate NewAggregate Totals NewTotals", "internal/engine/accumulate"},
	} {
		got := packagesNaming(t, imports, rule.from, strings.Fields(rule.names))
		if !slices.Equal(got, strings.Fields(rule.holders)) {
			t.Errorf("%s of package %s are for %s alone, and are named in %v", rule.names, rule.from, rule.holders, got)
		}
	}
}

// packagesNaming returns the program's packages whose code, tests apart, uses any of some names from one package.
func packagesNaming(t *testing.T, imports map[string][]string, from string, names []string) (users []string) {
	const root = "../../.."
	for name, used := range imports {
		if strings.HasPrefix(name, "experiments") || !slices.Contains(used, from) {
			continue
		}
		files, err := filepath.Glob(filepath.Join(root, name, "*.go"))
		if err != nil {
			t.Fatal(err)
		}
		usesOne := func(file string) bool { return !strings.HasSuffix(file, "_test.go") && fileNames(t, file, from, names) }
		if slices.ContainsFunc(files, usesOne) {
			users = append(users, name)
		}
	}
	slices.Sort(users)
	return users
}

func fileNames(t *testing.T, path, from string, names []string) bool {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	knownAs := from
	for _, spec := range file.Imports {
		if spec.Name != nil && spec.Path.Value == strconv.Quote(module+from) {
			knownAs = spec.Name.Name
		}
	}
	for node := range ast.Preorder(file) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok || !slices.Contains(names, selector.Sel.Name) {
			continue
		}
		if x, ok := selector.X.(*ast.Ident); ok && x.Name == knownAs {
			return true
		}
	}
	return false
}
