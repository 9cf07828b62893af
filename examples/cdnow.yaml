# Monthly buyers and revenue from Fader and Hardie's CDNOW purchases.
#
#   noisefloor run -c examples/cdnow.yaml --from 1997-01-01 --to 1998-07-01 CDNOW_master.txt
data_dir: data/cdnow

datasets:
  - name: cdnow
    person: customer_id
    time: {field: date}
    budget: {period: 1mo, epsilon: 2, delta: 1e-6, accounting: zcdp}
    fields:
      number_of_cds: {class: internal, type: number}
      dollar_value: {class: internal, type: number}

metrics:
  - name: monthly_sales
    dataset: cdnow
    window: 1mo
    share: 0.5
    measures:
      - {name: buyers, kind: people}
      - {name: revenue, kind: sum, field: dollar_value}
