package formula

import "fmt"

const functionNames = "abs, ceil, floor, round, int, float, min, max, bucket, len, lower, upper, trim, prefix, host, path, " +
	"year, month, day, weekday, hour, minute and epoch"

func checkCall(function string, args int) error {
	switch function {
	case "min", "max", "prefix", "bucket":
		if args != 2 {
			return fmt.Errorf("%s takes two values", function)
		}
	case "abs", "ceil", "floor", "round", "int", "float", "len", "lower", "upper", "trim", "host", "path":
		if args != 1 {
			return fmt.Errorf("%s takes one value", function)
		}
	case "year", "month", "day", "weekday", "hour", "minute", "epoch":
		if args != 0 {
			return fmt.Errorf("%s reads the event's own time, so write %[1]s() with nothing in the brackets", function)
		}
	default:
		return fmt.Errorf("there is no function %s; the functions are %s", function, functionNames)
	}
	return nil
}

// call compiles a call that checkCall has passed.
func (c *Compiler) call(s *scope, n *node) (*part, error) {
	switch n.text {
	case "epoch":
		return epoch(), nil
	case "year", "month", "day", "weekday", "hour", "minute":
		return c.calendarFunction(n.text), nil
	case "prefix":
		return c.prefixCall(s, n.args[0], n.args[1])
	case "bucket":
		return c.bucketCall(s, n.args[0], n.args[1])
	case "min", "max":
		a, b, err := c.both(s, n.args[0], n.args[1], Number)
		if err != nil {
			return nil, err
		}
		return extreme(n.text, a, b), nil
	case "len", "lower", "upper", "trim", "host", "path":
		p, err := c.compile(s, n.args[0], Text)
		if err != nil {
			return nil, err
		}
		return c.textFunction(n.text, p), nil
	default:
		p, err := c.compile(s, n.args[0], Number)
		if err != nil {
			return nil, err
		}
		return numberFunction(n.text, p), nil
	}
}
