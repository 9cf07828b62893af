// Package parquetfile reads Parquet as the records of package decode, and rewrites
// it with columns dropped or masked.
//
// One walk over a row serves both, so a rewrite sees the values that a read does.
// A value reads as the same data would in JSON. Damage gives an error, and never
// a panic or an early end of input.
//
// No size that a file states is believed until its bytes bear it out. So the footer,
// the pages and their levels are read here, and the library is left the schema, the
// encodings of values and the writing.
package parquetfile
