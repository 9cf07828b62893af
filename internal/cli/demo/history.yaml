# The metrics of the dataset visits. They are registered once its history is in the archive.
- name: daily
  description: Visitors on each platform, and on all together.
  window: 1d
  group_by: [platform]
  totals: true
  share: 0.1
  measures:
    - {name: visitors, kind: people}

- name: monthly
  description: People who visited in the last 30 days.
  window: 30d
  every: 1d
  share: 0.05
  measures:
    - {name: active, kind: people}

- name: revenue
  description: What buyers spent each day.
  window: 1d
  where: event == "purchase"
  share: 0.3
  measures:
    - {name: revenue, kind: sum, field: price, weight: 3}
    - {name: buyers, kind: people}
    - {name: per_buyer, kind: ratio, of: revenue, to: buyers}

- name: orders
  description: Orders, and how many there were at each price.
  window: 1d
  where: event == "purchase"
  share: 0.1
  measures:
    - {name: orders, kind: count}
    - {name: price, kind: histogram, field: price, bins: [20, 40, 60, 80, 100], max_events: 1}

- name: conversion
  description: The percentage of each platform's visitors who bought.
  window: 1d
  group_by: [platform]
  share: 0.15
  measures:
    - {name: percent, kind: formula, formula: 100 * buyers / visitors}
    - {name: visitors, kind: people, hidden: true}
    - {name: buyers, kind: people, where: event == "purchase", weight: 3}

- name: checkout
  description: People who viewed a product, put it in their basket and bought it, within an hour.
  window: 1d
  share: 0.1
  measures:
    - name: path
      kind: funnel
      within: 1h
      steps:
        - {name: view, where: event == "view"}
        - {name: basket, where: event == "basket"}
        - {name: buy, where: event == "purchase"}

- name: retention
  description: The share of a day's visitors who came back a day later, and a week later.
  window: 1d
  share: 0.15
  measures:
    - {name: next_day, kind: ratio, of: back.1d, to: visitors, lag: 1d}
    - {name: next_week, kind: ratio, of: back.7d, to: visitors, lag: 7d}
    - {name: visitors, kind: people}
    - {name: back, kind: retention, after: [1d, 3d, 7d]}
