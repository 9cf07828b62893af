data_dir: data
keys: {dir: keys}
ops_listen: 127.0.0.1:0

datasets:
  - name: shop
    person: customer
    time: {field: ts}
    k: 5
    grace: 500ms
    # The budget starts afresh in each period, so it never runs out. A short one keeps few shoppers in memory.
    budget: {period: 10m, epsilon: 8, delta: 1e-5, accounting: zcdp}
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
    totals: true
    per: period
    max_cells: 1  # a shopper comes once
    share: 0.6
    measures:
      - {name: revenue, kind: sum, field: amount, max_total: 200}
      - {name: shoppers, kind: people}

  - name: traffic
    dataset: shop
    description: Page views.
    window: 5s
    group_by: [page]
    per: period
    max_cells: 1
    share: 0.15
    measures:
      - {name: views, kind: count, max_events: 1}
