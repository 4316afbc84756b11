import { button, element, find } from '../shared/dom.ts'
import { icon } from '../shared/icons.ts'
import { Shelf } from '../shared/shelf.ts'

const VIEWS = ['Files', 'Code', 'Output', 'Chat'] as const
/** In pixels. On a smaller page the chat starts closed. */
const ROOM_FOR_CHAT = 1100
const KEY_STEP = 2

type View = (typeof VIEWS)[number]

interface Divider {
  /** Of the CSS property that holds the pane's share of its parent, in per cent. */
  name: string
  label: string
  pane: string
  edge: 'left' | 'right' | 'top'
  least: number
  most: number
}

const DIVIDERS: Divider[] = [
  {
    name: 'files',
    label: 'Width of the files',
    pane: '.files-pane',
    edge: 'right',
    least: 10,
    most: 30,
  },
  {
    name: 'output',
    label: 'Width of the output',
    pane: '.output-pane',
    edge: 'left',
    least: 20,
    most: 60,
  },
  { name: 'panel', label: 'Height of the panel', pane: '.panel', edge: 'top', least: 15, most: 75 },
]
const CHAT_DIVIDER: Divider = {
  name: 'chat',
  label: 'Width of the chat',
  pane: '.chat-pane',
  edge: 'left',
  least: 15,
  most: 50,
}

/** The panes' sizes and, on a narrow screen, which one of them is in sight. */
export class Layout {
  readonly switcher = element('div', { class: 'switcher', role: 'group', 'aria-label': 'View' })
  readonly chatToggle = button([icon('chat'), 'Chat'], () => this.toggleChat(), {
    class: 'button quiet chat-toggle',
    'aria-label': 'Show or hide the chat',
    hidden: '',
  })
  readonly #bench = element('div', { class: 'bench' })
  readonly #panes = find('.panes')
  readonly #shelf = new Shelf('localStorage', 'layout')

  constructor() {
    for (const view of VIEWS) if (view !== 'Chat') this.#offer(view)
    for (const divider of DIVIDERS) this.#add(divider)
    this.show('Output')
  }

  /** Makes a pane for the chat. It moves the others, so it must come before the output is loaded. */
  addChat(): HTMLElement {
    const pane = element('section', { class: 'chat-pane', 'aria-label': 'Chat' })
    this.#panes.replaceWith(this.#bench)
    this.#bench.append(this.#panes, pane)
    this.#add(CHAT_DIVIDER)
    this.#offer('Chat')
    this.chatToggle.hidden = false
    this.#setChatting(this.#shelf.get('chatting') ?? innerWidth >= ROOM_FOR_CHAT)
    return pane
  }

  toggleChat(): void {
    const isOpen = !this.#bench.classList.contains('chatting')
    this.#setChatting(isOpen)
    this.#shelf.set('chatting', isOpen)
  }

  show(view: View): void {
    if (view === 'Chat') this.#setChatting(true)
    this.#panes.dataset.view = view
    for (const one of this.switcher.children) one.ariaPressed = String(one.textContent === view)
  }

  #offer(view: View): void {
    const attributes = { class: 'button quiet', 'aria-pressed': false }
    this.switcher.append(button(view, () => this.show(view), attributes))
  }

  #setChatting(isOpen: boolean): void {
    this.#bench.classList.toggle('chatting', isOpen)
    this.chatToggle.ariaPressed = String(isOpen)
  }

  #add({ name, label, pane, edge, least, most }: Divider): void {
    const panes = find(pane).parentElement ?? this.#panes
    const handle = element('div', {
      class: `divider ${name}-divider`,
      role: 'separator',
      tabindex: 0,
      'aria-label': label,
      'aria-orientation': edge === 'top' ? 'horizontal' : 'vertical',
      'aria-valuemin': least,
      'aria-valuemax': most,
    })
    find(pane)[edge === 'right' ? 'after' : 'before'](handle)

    let share = 0
    function resize(wanted: number): void {
      share = Math.max(least, Math.min(most, wanted))
      panes.style.setProperty(`--${name}`, `${share}%`)
      handle.ariaValueNow = share.toFixed()
    }
    resize(
      this.#shelf.get(name) ?? parseFloat(getComputedStyle(panes).getPropertyValue(`--${name}`)),
    )

    handle.addEventListener('pointerdown', (event) => {
      event.preventDefault()
      handle.setPointerCapture(event.pointerId)
    })
    handle.addEventListener('pointermove', ({ pointerId, clientX, clientY }) => {
      if (!handle.hasPointerCapture(pointerId)) return
      const { left, right, bottom, width, height } = panes.getBoundingClientRect()
      if (edge === 'top') resize((100 * (bottom - clientY)) / height)
      else resize((100 * (edge === 'right' ? clientX - left : right - clientX)) / width)
    })
    handle.addEventListener('pointerup', () => this.#shelf.set(name, share))
    handle.addEventListener('keydown', (event) => {
      const [shrinks, grows] = {
        left: ['ArrowRight', 'ArrowLeft'],
        right: ['ArrowLeft', 'ArrowRight'],
        top: ['ArrowDown', 'ArrowUp'],
      }[edge]
      if (event.key !== grows && event.key !== shrinks) return
      event.preventDefault()
      resize(share + (event.key === grows ? KEY_STEP : -KEY_STEP))
      this.#shelf.set(name, share)
    })
  }
}
