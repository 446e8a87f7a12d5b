# No colour at all. Every other theme is laid over this one.
version: 1
roles:
  muted: {style: faint}
  border: {style: faint}
  title: {style: bold}
  accent: {style: bold}
  degraded: {style: bold}
  critical: {style: bold}
  unknown: {style: underline}
  action: {style: bold}
  selected: {style: reverse}
  tab: {style: bold reverse}
  badge: {style: reverse}
  alarm: {style: bold reverse}
  in_force: {style: bold reverse}
  caret: {style: reverse}
