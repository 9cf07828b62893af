data_dir: data
keys: {dir: keys}
ops_listen: 127.0.0.1:0

datasets:
  - name: shop
    person: customer
    time: {field: ts}
    k: 5
    grace: 500ms
    # A lifetime budget, small enough to watch it drain in ten minutes.
    budget: {epsilon: 200, delta: 1e-4}
    fields:
      country: {class: public}
      page: {class: public}
      amount: {class: internal, type: number}
      email: {class: confidential}

metrics:
  - name: sales
    dataset: shop
    description: Shoppers and revenue by country. Iceland has three customers, so it never shows.
    window: 2s
    group_by: [country]
    groups: [[France], [Germany], [Iceland], [Japan], [Spain]]
    epsilon: 0.5
    max_cells: 1
    measures:
      - {name: revenue, kind: sum, field: amount, min_total: 0, max_total: 100}
      - {name: shoppers, kind: people}

  - name: traffic
    dataset: shop
    description: Page views. A visitor counts on at most two pages in a window.
    window: 5s
    group_by: [page]
    epsilon: 0.5
    max_cells: 2
    measures:
      - {name: views, kind: count, max_events: 2}
