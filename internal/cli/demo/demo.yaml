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
    budget: {epsilon: 200, delta: 1e-4, accounting: zcdp}
    fields:
      country: {class: public}
      page: {class: public}
      amount: {class: internal, type: number}
      email: {class: confidential}

  - name: visits
    person: visitor
    time: {field: ts}
    budget: {period: 1d, epsilon: 2, delta: 1e-5, accounting: zcdp}
    archive: {keep: 60d}
    fields:
      platform: {class: public}
      event: {class: public}
      price: {class: internal, type: number}

metrics:
  - name: sales
    dataset: shop
    description: Shoppers and revenue by country. Iceland has three customers, so it never shows.
    window: 2s
    group_by: [country]
    groups: [[France], [Germany], [Iceland], [Japan], [Spain]]
    share: 0.0025  # of the lifetime budget, for each window
    measures:
      - {name: revenue, kind: sum, field: amount}
      - {name: shoppers, kind: people}

  - name: traffic
    dataset: shop
    description: Page views.
    window: 5s
    group_by: [page]
    share: 0.002
    measures:
      - {name: views, kind: count}
