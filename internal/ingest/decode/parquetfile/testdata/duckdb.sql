-- Writes the Parquet files here with a writer other than the library that reads them:
--   duckdb < duckdb.sql
create table events as select
    i % 7                                          as id,
    18446744073709551615::ubigint                  as big,
    4294967295::uinteger                           as unsigned,
    (-5)::tinyint                                  as tiny,
    timestamp '2024-03-13 09:00:00.25'             as wall,
    timestamptz '2024-03-13 09:00:00+02'           as instant,
    timestamp_ms '1969-12-31 23:59:59.5'           as millis,
    timestamp_ns '2024-03-13 09:00:00.123456789'   as nanos,
    date '2024-03-13'                              as day,
    time '09:30:01'                                as clock,
    (-0.99)::decimal(4, 2)                         as small,
    1234567.891::decimal(18, 3)                    as medium,
    (-12345678901234567890.5)::decimal(38, 2)      as large,
    '123e4567-e89b-12d3-a456-426614174000'::uuid   as uuid,
    {'geo': {'country': if(i % 2 = 0, 'FR', null)}} as customer,
    true                                           as flag,
    0.1::float                                     as single,
    'nan'::double                                  as nan,
    'gold'::enum('gold', 'tin')                    as tier,
    '\xff\x00'::blob                               as bytes,
    [1, 2]                                         as list
from range(5000) rows(i);
copy events to 'snappy.parquet' (compression snappy, row_group_size 2048);
copy events to 'zstd-v2.parquet' (compression zstd, parquet_version v2);
