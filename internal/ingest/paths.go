package ingest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Expand returns the files that a command's arguments stand for. An argument is
// a file, a folder, a pattern, or - for standard input.
//
// The arguments keep their order, and the files of each are sorted by name, level
// by level. A path starts as its argument does, so it keeps its partitions. A file
// that two arguments reach comes twice, for [Files.CheckDistinct] to refuse.
func Expand(arguments []string) ([]string, error) {
	var paths []string
	for _, argument := range arguments {
		// A shell's * hands over the markers with the data.
		if len(arguments) > 1 && isMarker(filepath.Base(argument)) {
			if err := refuseTable(argument); err != nil {
				return nil, err
			}
			continue
		}
		found, err := expand(argument)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	if len(paths) == 0 && len(arguments) > 0 {
		return nil, fmt.Errorf("%s and the rest are markers, and hold no events; name the files of data", arguments[0])
	}
	return paths, nil
}

func expand(argument string) ([]string, error) {
	info, err := os.Stat(argument)
	switch {
	case argument == "-":
	case err == nil && info.IsDir():
		paths, err := filesUnder(argument, nil)
		if err == nil && len(paths) == 0 {
			err = fmt.Errorf("the folder %s has no file to read; names that start with . or _ are passed over", argument)
		}
		return paths, err
	case err != nil && strings.ContainsAny(argument, "*?[{"):
		return filesMatching(argument)
	}
	return []string{argument}, nil // if it is absent, the read says so
}

// filesUnder lists a path, which may be a file or a folder. It follows links, and
// knows by the folders that it is inside whether one leads in a circle.
func filesUnder(path string, inside []fs.FileInfo) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []string{path}, nil
	case !info.IsDir(): // to open a pipe or a device could wait for ever
		return nil, nil
	case slices.ContainsFunc(inside, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }):
		return nil, fmt.Errorf("%s is a link to a folder that holds it; remove the link, or name the files with a pattern", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if err := refuseTable(child); err != nil {
			return nil, err
		}
		if isPassedOver(entry.Name()) {
			continue
		}
		found, err := filesUnder(child, append(inside, info))
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	return paths, nil
}

func filesMatching(pattern string) ([]string, error) {
	matches, err := doublestar.FilepathGlob(pattern, doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	spelt := levels(pattern)
	var paths []string
	for _, match := range matches {
		if err := refuseTable(match); err != nil {
			return nil, err
		}
		// What the pattern spells out is wanted, whatever its name.
		if slices.ContainsFunc(levels(match), func(name string) bool { return isPassedOver(name) && !slices.Contains(spelt, name) }) {
			continue
		}
		found, err := filesUnder(match, nil)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("no file matches %s; * stays within one folder, ** goes through any number, and names that start with . or _ are passed over", pattern)
	}
	slices.SortFunc(paths, func(a, b string) int { return slices.Compare(levels(a), levels(b)) })
	return slices.Compact(paths), nil // ** matches a folder, and then its files again
}

func levels(path string) []string { return strings.Split(filepath.ToSlash(path), "/") }

// isMarker reports whether a name is one that Hadoop, Spark or S3's tools put beside their data.
var isMarker = regexp.MustCompile(`^_(SUCCESS|temporary|(common_|spark_)?metadata|delta_log|(started|committed)_\w+)$|\.crc$|_\$folder\$$`).MatchString

// isLeftover reports whether a name is that of a file that is still being written, or of a desktop's own.
var isLeftover = regexp.MustCompile(`(?i)\.(tmp|_COPYING_|inprogress|crdownload)$|^~\$|~$|^(Thumbs\.db|desktop\.ini)$`).MatchString

// isPassedOver reports whether a name in a folder holds no events. A partition's key may start with _.
func isPassedOver(name string) bool {
	isHidden := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
	return isHidden || isMarker(name) || isLeftover(name)
}

// refuseTable fails at the log of a table that keeps its earlier versions' files among the current ones.
func refuseTable(path string) error {
	if name := filepath.Base(path); name != "_delta_log" && name != ".hoodie" {
		return nil
	}
	return fmt.Errorf("%s is a Delta Lake or Hudi table, whose files also hold rows that were since changed or deleted; export the table, and read that", filepath.Dir(path))
}
