"""An app as AI builders write them: React, shadcn/ui, Tailwind, React Router and Supabase."""

import json
import struct
import zlib

from tests.projects.builder_components import FEATURES, components, fill
from tests.projects.builder_packages import DEPENDENCIES, TOOLS, TYPES
from tests.support.orchestrator import tar_of

SECRET = "service-role-hunter2"
HERO_WIDTH = 96
PATIENT = 'boxes.warm = 0\npackages.install_timeout = "15m"\n'

VITE_CONFIG = """import { defineConfig } from "vite"
import react from "@vitejs/plugin-react-swc"
import path from "path"
import { componentTagger } from "lovable-tagger"
IMPORT
export default defineConfig(({ mode }) => ({
  server: { host: "::", port: 8080 },
  plugins: [react(), PLUGIN mode === "development" && componentTagger()].filter(Boolean),
  resolve: { alias: { "@": path.resolve(__dirname, "./src") } },
}))
"""
BASE_STYLES = """
@layer base {
  :root { --primary: 221 83% 53%; }
  body { @apply bg-slate-50 text-slate-900; }
}
"""
STACKS = {
    "vite5": {
        "vite.config.ts": fill(VITE_CONFIG, IMPORT="", PLUGIN=""),
        "postcss.config.js": "export default { plugins: { tailwindcss: {}, autoprefixer: {} } }",
        "tailwind.config.ts": """import type { Config } from "tailwindcss"
export default {
  darkMode: ["class"],
  content: ["./pages/**/*.{ts,tsx}", "./src/**/*.{ts,tsx}"],
  theme: { extend: { colors: { primary: "hsl(var(--primary))" } } },
  plugins: [require("tailwindcss-animate")],
} satisfies Config
""",
        "src/index.css": "@tailwind base;\n@tailwind components;\n@tailwind utilities;\n"
        + BASE_STYLES,
    },
    "vite8": {
        "vite.config.ts": fill(
            VITE_CONFIG, IMPORT='import tailwind from "@tailwindcss/vite"', PLUGIN="tailwind(),"
        ),
        "src/index.css": '@import "tailwindcss";\n'
        "@theme inline { --color-primary: hsl(var(--primary)); }\n" + BASE_STYLES,
    },
}

COMPILER_OPTIONS = {
    "target": "ES2020",
    "lib": ["ES2020", "DOM", "DOM.Iterable"],
    "module": "ESNext",
    "moduleResolution": "bundler",
    "jsx": "react-jsx",
    "skipLibCheck": True,
    "noEmit": True,
    "allowImportingTsExtensions": True,
    "strict": False,
    "baseUrl": ".",
    "paths": {"@/*": ["./src/*"]},
}

SOURCES = {
    "index.html": """<!doctype html>
<html lang="en">
  <head>
    <meta charset="UTF-8" />
    <title>Boards</title>
    <link rel="stylesheet" href="FONTS/css2?family=Brand" />
  </head>
  <body><div id="root"></div><script type="module" src="/src/main.tsx"></script></body>
</html>
""",
    "public/robots.txt": "User-agent: *\nAllow: /\n",
    "tsconfig.json": '{"files": [], "references": [{"path": "./tsconfig.app.json"}]}',
    "tsconfig.app.json": json.dumps({"compilerOptions": COMPILER_OPTIONS, "include": ["src"]}),
    "src/vite-env.d.ts": '/// <reference types="vite/client" />\n',
    "src/assets/logo.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24">'
    '<path d="M2 22 12 2l10 20z" fill="#2563eb"/></svg>',
    "src/main.tsx": """import { createRoot } from "react-dom/client"
import "@fontsource/lobster"
import App from "./App.tsx"
import "./index.css"

createRoot(document.getElementById("root")!).render(<App />)
""",
    "src/App.tsx": """import { lazy, Suspense } from "react"
import { QueryClient, QueryClientProvider } from "@tanstack/react-query"
import { ThemeProvider } from "next-themes"
import { BrowserRouter, Link, Route, Routes } from "react-router-dom"
import logo from "@/assets/logo.svg"
import { SonnerToaster } from "@/components/ui/sonner"
import Index from "./pages/Index"
import Login from "./pages/Login"
import Project from "./pages/Project"

const Reports = lazy(() => import("./pages/Reports"))
const client = new QueryClient()

export default function App() {
  return (
    <QueryClientProvider client={client}>
      <ThemeProvider attribute="class">
        <BrowserRouter>
          <nav className="flex items-center gap-6 border-b border-slate-200 bg-white p-4">
            <img id="logo" src={logo} />
            <Link to="/" style={{ font: "24px Lobster" }}>Boards</Link>
            <Link to="/reports">Reports</Link>
            <Link to="/login">Sign in</Link>
          </nav>
          <Suspense>
            <Routes>
              <Route path="/" element={<Index />} />
              <Route path="/login" element={<Login />} />
              <Route path="/reports" element={<Reports />} />
              <Route path="/projects/:id" element={<Project />} />
            </Routes>
          </Suspense>
        </BrowserRouter>
        <SonnerToaster />
      </ThemeProvider>
    </QueryClientProvider>
  )
}
""",
    "src/pages/Index.tsx": "".join(
        f'import Feature{n} from "@/components/Feature{n}"\n' for n in range(FEATURES)
    )
    + """import hero from "@/assets/hero.png"

export default function Index() {
  return (
    <main className="p-6">
      <img id="hero" src={hero} className="float-right h-10" />
      <h1 className="mb-6 text-3xl text-primary" style={{ fontFamily: "Brand" }}>Your boards</h1>
      <div className="grid grid-cols-3 gap-4">"""
    + "".join(f"<Feature{n} />" for n in range(FEATURES))
    + "</div>\n    </main>\n  )\n}\n",
    "src/pages/Project.tsx": """import useEmblaCarousel from "embla-carousel-react"
import { useParams } from "react-router-dom"
import { TabsContent, TabsList, TabsRoot, TabsTrigger } from "@/components/ui/tabs"

export default function Project() {
  const [carousel] = useEmblaCarousel()
  return (
    <TabsRoot defaultValue="about">
      <TabsList><TabsTrigger value="about">About</TabsTrigger></TabsList>
      <TabsContent value="about"><h2>Project {useParams().id}</h2></TabsContent>
      <div ref={carousel}><div><p>A slide</p></div></div>
    </TabsRoot>
  )
}
""",
    "src/pages/Login.tsx": """import { zodResolver } from "@hookform/resolvers/zod"
import { useForm } from "react-hook-form"
import { toast } from "sonner"
import { z } from "zod"
import { Button } from "@/components/ui/button"
import { Input } from "@/components/ui/input"
import { supabase } from "@/integrations/supabase/client"

const schema = z.object({ email: z.string().email(), password: z.string().min(6) })
const defaultValues = { email: "ada@example.com", password: "lovelace" }

export default function Login() {
  const { register, handleSubmit } = useForm({ resolver: zodResolver(schema), defaultValues })
  const signIn = handleSubmit(async (values) => {
    const { data, error } = await supabase.auth.signInWithPassword(values)
    toast(error ? `Failed: ${error.message}` : `Welcome, ${data.user.email}`)
  })
  return (
    <form onSubmit={signIn} className="flex gap-2 p-6">
      <Input {...register("email")} />
      <Input type="password" {...register("password")} />
      <Button type="submit">Sign in</Button>
    </form>
  )
}
""",
    "src/pages/Reports.tsx": """import { useQuery } from "@tanstack/react-query"
import { Bar, BarChart, XAxis, YAxis } from "recharts"

function tally(): Promise<{ day: string; tasks: number }[]> {
  const worker = new Worker(new URL("../workers/tally.ts", import.meta.url), { type: "module" })
  worker.postMessage([3, 5, 8])
  return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)))
}

export default function Reports() {
  const { data } = useQuery({ queryKey: ["tally"], queryFn: tally })
  return (
    <BarChart width={600} height={300} data={data}>
      <XAxis dataKey="day" /><YAxis />
      <Bar dataKey="tasks" fill="#2563eb" isAnimationActive={false} />
    </BarChart>
  )
}
""",
    "src/workers/tally.ts": """import { format } from "date-fns/format"

onmessage = ({ data }: MessageEvent<number[]>) =>
  postMessage(data.map((tasks) => ({ tasks, day: format(new Date(2030, 0, tasks), "MMM d") })))
""",
    "src/integrations/supabase/client.ts": """import { createClient } from "@supabase/supabase-js"

const { VITE_SUPABASE_URL, VITE_SUPABASE_KEY } = import.meta.env
export const supabase = createClient(VITE_SUPABASE_URL, VITE_SUPABASE_KEY)
""",
    "src/lib/utils.ts": """import { type ClassValue, clsx } from "clsx"
import { twMerge } from "tailwind-merge"

export const cn = (...inputs: ClassValue[]) => twMerge(clsx(inputs))
""",
    "src/components/ui/button.tsx": """import * as React from "react"
import { Slot } from "@radix-ui/react-slot"
import { cva, type VariantProps } from "class-variance-authority"
import { cn } from "@/lib/utils"

const look = cva("inline-flex h-9 items-center rounded-md px-3 text-sm font-medium", {
  variants: { variant: { solid: "bg-primary text-white", ghost: "hover:bg-slate-100" } },
  defaultVariants: { variant: "solid" },
})
type Props = React.ComponentProps<"button"> & VariantProps<typeof look> & { asChild?: boolean }

export function Button({ className, variant, asChild, ...props }: Props) {
  const Tag = asChild ? Slot : "button"
  return <Tag className={cn(look({ variant }), className)} {...props} />
}
""",
}


def builder_app(stack, *, supabase="http://supabase.invalid", fonts="http://fonts.invalid"):
    manifest = {
        "name": "boards",
        "type": "module",
        "scripts": {"dev": "vite", "build": "vite build"},
        "dependencies": DEPENDENCIES,
        "devDependencies": TYPES | TOOLS[stack],
    }
    env = f"VITE_SUPABASE_URL={supabase}\nVITE_SUPABASE_KEY=anon\nSERVICE_ROLE_KEY={SECRET}\n"
    return {
        **components(),
        **SOURCES,
        **STACKS[stack],
        "index.html": fill(SOURCES["index.html"], FONTS=fonts),
        "package.json": json.dumps(manifest, indent=2),
        ".env": env,
        "src/assets/hero.png": _png(HERO_WIDTH, 32),
    }


def create_patiently(tentbox, files):
    """On a busy machine, so many packages take longer than `create` waits."""
    made = tentbox.api("PUT", "/workspaces/boards", content=tar_of(files), timeout=900)
    assert made.status_code == 201, made.text
    workspace = tentbox.workspace("boards")
    assert workspace.version, workspace.findings
    return workspace


def restyled(files, number):
    """A save as most are: other words, and a class that the project has not had."""
    page = files["src/pages/Index.tsx"].replace("Your boards", f"Edition {number}")
    return {"src/pages/Index.tsx": page.replace("mb-6", f"mb-[{number}px]")}


def _png(width, height):
    """Uncompressed, so that it is too big for Vite to inline."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    row = b"\0" + b"".join(bytes((x * 2, 120, 235)) for x in range(width))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    parts = (b"IHDR" + header, b"IDAT" + zlib.compress(row * height, 0), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))
