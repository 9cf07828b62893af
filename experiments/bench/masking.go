package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// masking times run under each mask, and the mask command.
func (b *bench) masking() error {
	w := newWorkload(100_000, pages)
	file, err := b.generate("personal.jsonl", 1e6, func(dst []byte, _ int, at time.Time) []byte {
		person := w.people.Uint64()
		return fmt.Appendf(dst, `{"user":"u%08d","ts":"%s","page":"/page/%04d","email":"u%[1]d@example.com","phone":"138%08[1]d","card":"411111%010[1]d","ip":"192.0.2.%[4]d","note":"please call 139%08[1]d after six"}`+"\n",
			person, at.Format(time.RFC3339), w.pages.Uint64(), person%256)
	})
	if err != nil {
		return err
	}
	command := func(fields, where string, args ...string) func(string) (time.Duration, int64, error) {
		return func(file string) (time.Duration, int64, error) {
			c, err := b.fresh(strings.NewReplacer("fields: {", "fields: {"+fields, "group_by", where+"group_by").Replace(configuration("", "", daily, 1)))
			if err != nil {
				return 0, 0, err
			}
			return timed(filepath.Join(b.bin, "noisefloor"), append(args, "-c", c, file)...)
		}
	}
	run := func(field, policy string) func(string) (time.Duration, int64, error) {
		return command(field+": "+policy+", ", "where: "+field+" != nil, ", "run", "--from", dayFrom, "--to", dayTo, "--format", "jsonl")
	}
	const plain, allClear, allMasked = "run, reading one field in the clear", "mask, with every field public", "mask, with five masks"
	contenders := []contender{{plain, run("email", "public")}}
	var masked, public string // the fields block of each configuration
	for _, m := range [][2]string{{"email", "token"}, {"phone", "partial"}, {"ip", "generalize"}, {"note", "scrub"}, {"card", "fpe"}} {
		policy := "{class: sensitive, mask: " + m[1] + "}"
		contenders = append(contenders, contender{"run, reading one under " + m[1], run(m[0], policy)})
		masked += m[0] + ": " + policy + ", "
		public += m[0] + ": public, "
	}
	fmt.Printf("1M events with personal fields, whole process, median of %d\n", b.rounds)
	t, err := b.race(file, append(contenders, contender{allClear, command(public, "", "mask")}, contender{allMasked, command(masked, "", "mask")}))
	if err != nil {
		return err
	}
	for _, c := range contenders[1:] {
		note("time for "+c.name, t[c.name]/t[plain], "x")
	}
	note("time for mask with five masks, beside none", t[allMasked]/t[allClear], "x")
	note("time for mask with five masks, beside run", t[allMasked]/t[plain], "x")
	return nil
}
