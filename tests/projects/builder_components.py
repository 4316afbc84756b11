"""The component library and the feature components of the app in builder_app.py."""

import random

# What shadcn/ui wraps of each Radix package, beside its Root.
PARTS = {
    "accordion": "Item Header Trigger Content",
    "alert-dialog": "Trigger Overlay Content Title Description Action Cancel",
    "aspect-ratio": "",
    "avatar": "Image Fallback",
    "checkbox": "Indicator",
    "collapsible": "Trigger Content",
    "context-menu": "Trigger Content Item CheckboxItem RadioItem Label Separator SubContent",
    "dialog": "Trigger Overlay Content Title Description Close",
    "dropdown-menu": "Trigger Content Item CheckboxItem RadioItem Label Separator SubContent",
    "hover-card": "Trigger Content",
    "label": "",
    "menubar": "Trigger Content Item CheckboxItem RadioItem Label Separator SubContent",
    "navigation-menu": "List Item Trigger Content Link Indicator Viewport",
    "popover": "Trigger Content",
    "progress": "Indicator",
    "radio-group": "Item Indicator",
    "scroll-area": "Viewport Scrollbar Thumb Corner",
    "select": "Trigger Content Viewport Item Label Separator ScrollUpButton ScrollDownButton",
    "separator": "",
    "slider": "Track Range Thumb",
    "switch": "Thumb",
    "tabs": "List Trigger Content",
    "toast": "Viewport Title Description Action Close",
    "toggle": "",
    "toggle-group": "Item",
    "tooltip": "Trigger Content",
}
# And of other packages: the component's name, its package, and the export that it wraps.
OTHERS = {
    "calendar": ("react-day-picker", "DayPicker"),
    "command": ("cmdk", "Command"),
    "drawer": ("vaul", "Content"),
    "input-otp": ("input-otp", "OTPInput"),
    "resizable": ("react-resizable-panels", "PanelGroup"),
    "sonner": ("sonner", "Toaster"),
}
PLAIN = {
    "alert": ("div", "rounded-lg border p-4"),
    "badge": ("span", "rounded-full bg-primary px-2 py-0.5 text-xs text-white"),
    "breadcrumb": ("nav", "flex gap-2 text-sm"),
    "card": ("section", "rounded-xl border border-slate-200 bg-white p-4 shadow-sm"),
    "input": ("input", "h-10 rounded-md border border-slate-300 px-3 text-sm"),
    "pagination": ("nav", "mx-auto flex justify-center"),
    "skeleton": ("div", "animate-pulse rounded-md bg-slate-100"),
    "table": ("table", "w-full caption-bottom text-sm"),
    "textarea": ("textarea", "min-h-[80px] rounded-md border px-3 py-2"),
}
ICONS = ("Activity", "Bell", "Calendar", "Folder", "Inbox", "Rocket", "Star", "Users")
FEATURES = 18
TYPE_ERRORS = 2 * FEATURES

STATES = ("hover", "focus-visible", "disabled", "data-[state=open]", "aria-selected", "dark", "md")
UTILITIES = [
    *(f"{side}-{n}" for side in ("px", "py", "gap", "mt", "h", "w") for n in (1, 2, 3, 4, 8)),
    *(
        f"{what}-{hue}-{n}"
        for what in ("bg", "text", "ring")
        for hue in ("slate", "sky")
        for n in (100, 500, 900)
    ),
    *("opacity-50", "shadow-md", "rounded-sm", "underline", "outline-none", "translate-x-[2px]"),
]

WRAPPER = """
type NAMEProps = React.ComponentProps<typeof Primitive.PART> & { className?: string }

export const NAME = React.forwardRef<HTMLElement, NAMEProps>(
  ({ className, ...props }, ref) => {
    const Part: React.ElementType = Primitive.PART
    return <Part ref={ref as never} className={cn("CLASSES", className)} {...props} />
  },
)
NAME.displayName = "NAME"
"""
TAG = """
export const NAME = React.forwardRef<React.ElementRef<"TAG">, React.ComponentProps<"TAG">>(
  ({ className, ...props }, ref) => (
    <TAG ref={ref} className={cn("CLASSES", className)} {...props} />
  ),
)
"""
FEATURE = """import { useState } from "react"
import { format } from "date-fns"
import { ICON } from "lucide-react"
import { Badge } from "@/components/ui/badge"
import { Button } from "@/components/ui/button"
import { Card } from "@/components/ui/card"
import * as Kit from "@/components/ui/KIT"

interface Row { id: number; title: string; due: Date }

const rows: Row[] = [1, 2, 3].map((id) => ({ id, title: `Task ${id}`, due: new Date(2030, 0, id) }))
const limit: number = "3"

export default function FeatureNUMBER() {
  const [done, setDone] = useState<number[]>([])
  return (
    <Card className="feature space-y-2" data-parts={Object.keys(Kit).length}>
      <h3 className="flex items-center gap-2 font-semibold">
        <ICON className="h-4 w-4" /> Board NUMBER <Badge>{done.length} done</Badge>
      </h3>
      {rows.slice(0, limit).map((row) => (
        <div key={row.id} className="flex items-center justify-between text-sm" title={row.owner}>
          <span>{row.title}, {format(row.due, "MMM d")}</span>
          <Button variant="ghost" onClick={() => setDone([...done, row.id])}>Finish</Button>
        </div>
      ))}
    </Card>
  )
}
"""


def fill(template, **values):
    for name, value in values.items():
        template = template.replace(name, str(value))
    return template


def components():
    chance = random.Random(1)

    def classes():
        return " ".join(f"{chance.choice(STATES)}:{each}" for each in chance.sample(UTILITIES, 8))

    def wrappers(name, package, parts):
        return f'import * as Primitive from "{package}"\n' + "".join(
            fill(WRAPPER, NAME=_title(name) + part, PART=part, CLASSES=classes()) for part in parts
        )

    library = {
        **{
            name: wrappers(name, f"@radix-ui/react-{name}", ["Root", *parts.split()])
            for name, parts in PARTS.items()
        },
        **{name: wrappers(name, package, [part]) for name, (package, part) in OTHERS.items()},
        **{
            name: fill(TAG, NAME=_title(name), TAG=tag, CLASSES=look)
            for name, (tag, look) in PLAIN.items()
        },
    }
    head = 'import * as React from "react"\nimport { cn } from "@/lib/utils"\n'
    files = {f"src/components/ui/{name}.tsx": head + code for name, code in library.items()}
    for number, kit in enumerate(list(PARTS)[:FEATURES]):
        icon = ICONS[number % len(ICONS)]
        files[f"src/components/Feature{number}.tsx"] = fill(
            FEATURE, NUMBER=number, ICON=icon, KIT=kit
        )
    return files


def _title(name):
    return name.title().replace("-", "")
