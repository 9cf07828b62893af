# Daily sales by country, from the made-up orders beside this file.
#
#   noisefloor plan -c examples/shop.yaml
#   noisefloor run -c examples/shop.yaml --from 2026-03-02 --to 2026-03-05 examples/orders.csv
data_dir: data/shop

datasets:
  - name: shop
    person: customer
    time: {field: ordered_at, zone: Europe/Paris}
    k: 5
    budget: {period: 1d, epsilon: 1, delta: 1e-5, accounting: zcdp}
    fields:
      country: {class: public}
      quantity: {class: internal, type: number}
      price: {class: internal, type: number}

metrics:
  - name: sales
    dataset: shop
    window: 1d
    where: quantity > 0  # returns are negative
    derive: {revenue: quantity * price}
    group_by: [country]
    groups: [[DE], [FR], [IS]]  # Iceland has three customers, so it is listed as suppressed
    share: 0.8
    measures:
      - {name: buyers, kind: people}
      - {name: revenue, kind: sum, field: revenue}
