version: 1
base: monochrome
roles:
  muted: {color: 242}
  border: {color: 250}
  accent: {color: 25, style: bold}
  ok: {color: 28}
  degraded: {color: 130}
  critical: {color: 160, style: bold}
  unknown: {color: 91}
  action: {color: 23}
  chart: {color: 67}
  selected: {color: 16, background: 153, style: bold}
  tab: {color: 231, background: 25, style: bold}
  badge: {color: 16, background: 252, style: bold}
  alarm: {color: 231, background: 160, style: bold}
  in_force: {color: 231, background: 23, style: bold}
