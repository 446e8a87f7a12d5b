version: 1
base: monochrome
roles:
  muted: {color: 245}
  border: {color: 239}
  accent: {color: 75, style: bold}
  ok: {color: 114}
  degraded: {color: 215}
  critical: {color: 203, style: bold}
  unknown: {color: 183}
  action: {color: 80}
  chart: {color: 68}
  selected: {color: 231, background: 24, style: bold}
  tab: {color: 231, background: 25, style: bold}
  badge: {color: 255, background: 239, style: bold}
  alarm: {color: 231, background: 124, style: bold}
  in_force: {color: 16, background: 80, style: bold}
