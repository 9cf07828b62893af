data_dir: data
keys: {dir: keys}
listen: 127.0.0.1:0
ops_listen: 127.0.0.1:0

datasets:
  - name: shop
    person: user
    time: {field: ts}
    k: 3
    budget: {period: 1d, epsilon: 1000, delta: 0.001}
    archive: {keep: 10d}
    fields:
      page: public
      amount: {class: internal, type: number}
      team: {class: sensitive, mask: token}
  - name: trial
    person: user
    time: {field: ts}
    k: 3
    budget: {epsilon: 100, delta: 0.001}

metrics:
  - name: hourly
    dataset: shop
    window: 1h
    epsilon: 100
    max_cells: 2
    renoise: 0
    measures: [{name: people, kind: people}, {name: views, kind: count, max_events: 3}]
  - name: teams
    dataset: shop
    window: 1h
    group_by: [team]
    epsilon: 100
    max_cells: 2
    renoise: 0
    measures: [{name: people, kind: people}]
