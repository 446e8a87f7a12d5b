# Blue against orange, with no red or green. Critical is a solid block, so the
# states differ in shape and brightness as well as hue.
version: 1
base: auto
roles:
  ok: {color: 32}
  degraded: {color: 172, style: bold}
  critical: {color: 16, background: 214, style: bold}
  alarm: {color: 16, background: 214, style: bold}
  unknown: {style: underline}
on_dark:
  ok: {color: 117}
  degraded: {color: 221}
on_light:
  ok: {color: 25}
  degraded: {color: 130}
