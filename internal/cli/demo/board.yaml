# The board that the demo opens on.
title: The shop
last: 1209600  # 14 days
panels:
  - {title: Revenue, metric: revenue, measure: revenue, picture: headline, unit: EUR, size: small}
  - {title: Orders, metric: orders, measure: orders, picture: headline, size: small}
  - {title: Visitors, metric: daily, measure: visitors, picture: headline, size: small}
  - {title: Shoppers right now, metric: sales, measure: shoppers, picture: latest, size: small}

  - {title: Revenue by day, metric: revenue, measure: revenue, picture: line, unit: EUR, size: medium}
  - {title: Visitors by platform, metric: daily, measure: visitors, picture: bars, size: medium}
  - {title: From view to purchase, metric: checkout, measure: path, picture: funnel, size: medium}

  - {title: Who comes back, metric: retention, measure: back, picture: retention, size: large}
  - {title: Orders by price, metric: orders, measure: price, picture: distribution, unit: EUR, size: large}
