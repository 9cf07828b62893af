// What programs have been written against. A line is taken out of a record only with an upgrade step in docs/changelog.md.

package main

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

var record = flag.Bool("record", false, "add what is new to the records of the released interfaces")

func holdToRecord(t *testing.T, name string, now []string) {
	file := "testdata/released/" + name
	recorded := strings.FieldsFunc(string(Must(os.ReadFile(file))), func(r rune) bool { return r == '\n' })
	for _, line := range recorded {
		if !slices.Contains(now, line) {
			t.Errorf("this is gone, which breaks programs that use it: %s", line)
		}
	}
	for _, line := range now {
		if !*record && !slices.Contains(recorded, line) {
			t.Errorf("this is new; if it breaks nothing, run this test with -record: %s", line)
		}
	}
	if *record && !t.Failed() {
		slices.Sort(now)
		Check(t, os.WriteFile(file, []byte(strings.Join(slices.Compact(now), "\n")+"\n"), 0o600))
	}
}

func TestReleasedCommands(t *testing.T) {
	var lines []string
	var read func(path ...string)
	read = func(path ...string) {
		help := helpOf(path...)
		_, usage, _ := strings.Cut(help, "Usage:\n")
		lines = append(lines, strings.TrimSpace(usage[:strings.IndexByte(usage, '\n')]))
		for _, f := range regexp.MustCompile(`(?m)^ +((?:-\w, )?--\S+(?: \S+)?)  .*?( \(default .*\))?$`).FindAllStringSubmatch(usage, -1) {
			lines = append(lines, strings.Join(slices.Concat([]string{"noisefloor"}, path, []string{f[1] + f[2]}), " "))
		}
		_, commands, _ := strings.Cut(usage, "Available Commands:\n")
		commands, _, _ = strings.Cut(commands, "\n\n")
		for line := range strings.Lines(commands) {
			read(append(slices.Clip(path), strings.Fields(line)[0])...)
		}
	}
	read()
	holdToRecord(t, "commands.txt", slices.DeleteFunc(lines, func(line string) bool { return strings.HasSuffix(line, "--help") }))
}

func TestReleasedOpenAPI(t *testing.T) {
	var lines []string
	var flatten func(path string, value any)
	flatten = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, inner := range v {
				if _, prose := inner.(string); !prose || key != "description" && key != "summary" {
					flatten(path+" "+key, inner)
				}
			}
		case []any:
			for _, inner := range v {
				object, _ := inner.(map[string]any)
				name, _ := object["name"].(string)
				flatten(strings.TrimSuffix(path+" "+name, " "), inner)
			}
		default:
			lines = append(lines, fmt.Sprint(path[1:], " = ", v))
		}
	}
	flatten("", Decode[any](Serve(t, Shop(Roomy)).Want(http.StatusOK, "GET /openapi.json", "")))
	holdToRecord(t, "openapi.txt", lines)
}

func TestReleasedSettings(t *testing.T) {
	var lines []string
	var walk func(path string, of reflect.Type)
	walk = func(path string, of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			walk(path, of.Elem())
		case reflect.Struct:
			for _, f := range reflect.VisibleFields(of) {
				if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
					lines = append(lines, path+name)
					walk(path+name+".", f.Type)
				}
			}
		default:
		}
	}
	walk("", reflect.TypeFor[config.Config]())
	holdToRecord(t, "settings.txt", lines)
}

func TestReleasedGoAPI(t *testing.T) {
	exports := map[string]string{}
	for line := range strings.Lines(string(Must(exec.Command("go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "../../window", "../../mechanism", "../../budget", "../../sink/...").Output()))) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var lines []string
	for path := range exports {
		scope := Must(from.Import(path)).Scope()
		for _, name := range scope.Names() {
			if token.IsExported(name) {
				lines = append(lines, describe(scope.Lookup(name))...)
			}
		}
	}
	// No caller depends on the names of parameters and results.
	parameterName := regexp.MustCompile(`(\(|, )[a-z_]\w* `)
	for i, line := range lines {
		lines[i] = parameterName.ReplaceAllString(line, "$1")
	}
	holdToRecord(t, "go.txt", lines)
}

func describe(o types.Object) (lines []string) {
	line := types.ObjectString(o, (*types.Package).Name)
	if c, ok := o.(*types.Const); ok {
		line += " = " + c.Val().ExactString()
	}
	if _, isType := o.(*types.TypeName); !isType {
		return []string{line}
	}
	if s, ok := o.Type().Underlying().(*types.Struct); ok {
		line, _, _ = strings.Cut(line, "{")
		for i := range s.NumFields() {
			if s.Field(i).Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s, %s %s", line, types.ObjectString(s.Field(i), (*types.Package).Name), reflect.StructTag(s.Tag(i)).Get("json"))))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, types.ObjectString(method.Obj(), (*types.Package).Name))
		}
	}
	return append(lines, line)
}
