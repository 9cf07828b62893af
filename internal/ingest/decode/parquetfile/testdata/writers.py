# Writes pyarrow-*.parquet and fastparquet-lz4.parquet. Each has the same 300 rows.
import fastparquet
import numpy
import pandas
import pyarrow
import pyarrow.parquet

pandas.options.future.infer_string = False  # fastparquet cannot write Arrow's strings
rows = range(300)
frame = pandas.DataFrame({
    "id": list(rows),
    "name": [None if i % 3 == 0 else f"user{i % 7}" for i in rows],
    "none": numpy.full(len(rows), numpy.nan, "float32"),
    "flag": [i % 5 == 0 for i in rows],
})
fastparquet.write("fastparquet-lz4.parquet", frame, compression="LZ4")

halves = numpy.resize(numpy.array([1, -2.5, 0.1, 65504, 2**-24, numpy.inf, numpy.nan], "float16"), len(rows))
table = pyarrow.Table.from_pandas(frame).replace_schema_metadata().append_column("half", pyarrow.array(halves))
pyarrow.parquet.write_table(table, "pyarrow-brotli.parquet", compression="brotli", store_schema=False)
pyarrow.parquet.write_table(
    table, "pyarrow-delta.parquet", compression="gzip", store_schema=False, data_page_version="2.0",
    use_dictionary=False, write_page_checksum=True,
    column_encoding={"id": "DELTA_BINARY_PACKED", "name": "DELTA_BYTE_ARRAY", "flag": "RLE", "half": "BYTE_STREAM_SPLIT"},
)
