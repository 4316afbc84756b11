const SVG = 'http://www.w3.org/2000/svg'

// Strokes on a grid of 16 by 16.
const OUTLINES = {
  chat: 'M2.5 3h11v8h-6l-3 2.5V11h-2z',
  chevron: 'M6 4l4 4-4 4',
  clear: 'M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM4.2 11.8l7.6-7.6',
  close: 'M4 4l8 8M12 4l-8 8',
  command: 'M3 4.5L6.5 8 3 11.5M8.5 12H13',
  external: 'M6.5 3.5h-3v9h9v-3M9.5 2.5h4v4M13.5 2.5L8 8',
  file: 'M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5',
  inspect: 'M6 13H2.5V2.5H13V6M7.5 7.5l6.5 2.5-2.8 1.2L10 14z',
  pencil: 'M2.5 13.5l.7-3L11 2.7 13.3 5l-7.8 7.8zM9.5 4.2l2.3 2.3',
  plus: 'M8 3v10M3 8h10',
  reload: 'M13 9.5A5.2 5.2 0 1112.4 5M13 2v3.5H9.5',
  search: 'M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.3 10.3l3.2 3.2',
  stop: 'M4 4h8v8H4z',
  tent: 'M8 2L1.5 13.5h13zM5.5 13.5L8 8.5l2.5 5',
  trash: 'M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9',
  undo: 'M5.5 3L2.5 6l3 3M2.5 6h7.3a3.5 3.5 0 010 7H7',
}

export type IconName = keyof typeof OUTLINES

export function icon(name: IconName): SVGElement {
  const picture = document.createElementNS(SVG, 'svg')
  picture.setAttribute('viewBox', '0 0 16 16')
  picture.setAttribute('class', `icon icon-${name}`)
  picture.setAttribute('aria-hidden', 'true')
  picture.appendChild(document.createElementNS(SVG, 'path')).setAttribute('d', OUTLINES[name])
  return picture
}
