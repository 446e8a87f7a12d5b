# The terminal's own 16 colours, for a background that is not known. Yellow is
# only a background here, since it cannot be read on white.
version: 1
base: monochrome
roles:
  accent: {color: cyan, style: bold}
  ok: {color: green}
  degraded: {color: black, background: yellow}
  critical: {color: red, style: bold}
  unknown: {color: magenta}
  action: {color: cyan, style: bold}
  chart: {color: cyan}
  alarm: {color: red, style: bold reverse}
  in_force: {color: black, background: cyan}
