-- Writes nested.parquet:
--   duckdb < nested.sql
create table orders (
    id       integer,
    customer struct(name text, geo struct(country text, lat double)),
    tags     text[],
    items    struct(email text, price decimal(9, 2), sizes integer[])[],
    attrs    map(text, text),
    visits   map(integer, struct(seen date, ip text)),
    grid     integer[][],
    pairs    map(struct(x integer), text),
    placed   timestamptz,
    total    decimal(38, 2),
    photo    blob
);
insert into orders values
    (1, {name: 'Ada', geo: {country: 'GB', lat: 51.5}}, ['new', null, ''],
     [{email: 'ada@example.com', price: 9.99, sizes: [1, 2]}, null, {email: null, price: -1, sizes: []}],
     map {'tier': 'gold', 'note': null}, map {7: {seen: '2024-03-13', ip: '192.0.2.1'}, 8: null}, [[1, 2], [], null, [null]],
     map([{x: 1}], ['one']), '2024-03-13 09:00:00+02', 12345678901234567890.5, '\xff\x00'),
    (2, null, null, null, null, null, null, null, null, null, null),
    (3, {name: null, geo: {country: null, lat: 'nan'}}, [], [], map {}, map {}, [], map {}, null, 0, '');
copy orders to 'nested.parquet' (kv_metadata {owner: 'grace@example.com'});
