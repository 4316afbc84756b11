const button = document.querySelector('#counter')!

async function showCount(method: 'GET' | 'POST') {
  const response = await fetch('/api/count', { method })
  button.textContent = response.ok
    ? `Count is ${(await response.json()).count}`
    : `The server answered ${response.status}`
}

button.addEventListener('click', () => showCount('POST'))
await showCount('GET')
