data_dir: data
keys: {dir: keys}
listen: 127.0.0.1:0
ops_listen: 127.0.0.1:0
datasets:
  - {name: shop, person: user, time: {field: ts}, fields: {page: public, amount: internal, email: confidential}, k: 0, budget: {period: 1d, epsilon: 1000, delta: 0.01}, archive: {keep: 10d}}
metrics:
  - {dataset: shop, name: hourly, window: 1h, epsilon: 100, max_cells: 2, renoise: 0, measures: [{name: people, kind: people}, {name: views, kind: count, max_events: 3}]}
