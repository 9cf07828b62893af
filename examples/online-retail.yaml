# Daily revenue by country from the Online Retail data of Chen, Sain and Guo (UCI).
# Only the United Kingdom has enough customers in a day to show, and with about 80 it needs a large budget.
#
#   noisefloor run -c examples/online-retail.yaml --from 2010-12-01 --to 2010-12-24 online-retail/*.csv
data_dir: data/online-retail

datasets:
  - name: retail
    person: CustomerID
    time: {field: InvoiceDate, zone: Europe/London}
    budget: {period: 1d, epsilon: 4, delta: 1e-5, accounting: zcdp}
    fields:
      Country: {class: public}
      Quantity: {class: internal, type: number}
      UnitPrice: {class: internal, type: number}

metrics:
  - name: daily_revenue
    dataset: retail
    window: 1d
    where: Quantity > 0  # returns are negative
    derive: {revenue: Quantity * UnitPrice}
    group_by: [Country]
    share: 1
    measures:
      - {name: buyers, kind: people}
      - {name: revenue, kind: sum, field: revenue}
