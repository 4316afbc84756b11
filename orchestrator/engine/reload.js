// Reloads an open preview on a new version, and shows a failed build's errors over it.
;(() => {
  const shown = document.currentScript.dataset.version
  const isRefusal = 'refusal' in document.currentScript.dataset
  document.currentScript.remove()

  const SHARED = 'tentbox/builds/1'
  let following = null
  let panel = null
  let lastErrors = null

  function showErrors(errors) {
    panel?.remove()
    if (errors.length === 0) return
    panel = document.createElement('tentbox-findings')
    const sheet = document.createElement('div')
    sheet.role = 'alert'
    sheet.style.cssText = `all: initial; position: fixed; z-index: 2147483647; inset: auto 16px 16px;
      max-height: 60vh; overflow: auto; padding: 16px 20px; border-radius: 10px; color: #f4f1ea;
      background: #23201c; border-left: 4px solid #f0705a; box-shadow: 0 8px 32px #0006;
      font: 13px/1.5 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere`
    const title = document.createElement('strong')
    title.textContent = 'The build failed. This is the last good version.'
    const close = document.createElement('button')
    close.textContent = 'Hide'
    close.style.cssText = 'float: right; font: inherit; cursor: pointer'
    close.onclick = () => panel.remove()
    sheet.append(close, title, `\n\n${errors.join('\n\n')}`)
    panel.attachShadow({ mode: 'open' }).append(sheet)
    document.documentElement.append(panel)
  }

  function onBuild(data) {
    if (!data) return
    const { version, errors } = JSON.parse(data)
    const previous = lastErrors
    lastErrors = errors.join()
    if (version !== shown) location.reload()
    else if (previous === lastErrors) return
    else if (!isRefusal) showErrors(errors)
    else if (previous !== null) location.reload()
  }

  function read(onData, signal) {
    if (signal.aborted) return
    const events = new EventSource('/_t/builds')
    signal.addEventListener('abort', () => events.close())
    events.onmessage = ({ data }) => onData(data)
    // A browser gives up for good on an error's status, as a front proxy's during a restart.
    events.onerror = () => {
      onData(null)
      if (events.readyState === EventSource.CLOSED) setTimeout(read, 3000, onData, signal)
    }
  }

  // Whichever tab holds the lock reads for all. One that joins asks it for the latest build.
  function share(signal) {
    const channel = new BroadcastChannel(SHARED)
    const ended = new Promise((resolve) => signal.addEventListener('abort', resolve))
    signal.addEventListener('abort', () => channel.close())
    let latest = null
    const pass = (data) => {
      latest = data
      if (data) channel.postMessage(data)
      onBuild(data)
    }
    channel.onmessage = ({ data }) => (data === 'joined' ? pass(latest) : onBuild(data))
    channel.postMessage('joined')
    navigator.locks
      .request(SHARED, { signal }, () => (read(pass, signal), ended))
      .catch(() => read(onBuild, signal)) // Where storage is blocked, so are locks.
  }

  // A browser keeps six connections to a host, so the tabs in sight share one, and others have none.
  function follow() {
    following?.abort()
    if (document.hidden) return
    following = new AbortController()
    if (navigator.locks) share(following.signal)
    else read(onBuild, following.signal)
  }

  // A marked page has run frame.js already, which then cancels this event.
  function loadFrameScript() {
    if (!document.dispatchEvent(new Event('tentbox:frame', { cancelable: true }))) return
    const script = document.createElement('script')
    script.src = `${location.origin}/_t/frame.js`
    document.documentElement.append(script)
  }

  document.addEventListener('visibilitychange', follow)
  follow()
  if (window.top !== window && !window.frameElement) loadFrameScript()
})()
