// Kept in memory, so it starts from 0 with each new version.
let count = 0

export default {
  // Gets every request that matches no file of the pages.
  fetch(request: Request): Response {
    const { pathname } = new URL(request.url)
    if (pathname !== '/api/count') return new Response('Not found', { status: 404 })
    if (request.method === 'POST') count += 1
    return Response.json({ count })
  },
}
