"""Steps as PyTorch spells them."""

from __future__ import annotations

from fractions import Fraction

from .dialect import Dialect, Margins, Window, widest
from .program import Axes, Recipe, Step

PAD_LAYERS = {"constant": "Zero", "reflect": "Reflection", "replicate": "Replication", "circular": "Circular"}
LINEAR_MODES = {1: "linear", 2: "bilinear", 3: "trilinear"}


class TorchDialect(Dialect):
    def conv(self, x: Step, window: Window, channels: int) -> list[Recipe]:
        before, padding = [], self._padding(window)
        if window.fit == "causal" and self.functional(0.4) and min(window.spare) and max(window.stride) == 1:
            chomp = [(0, n) if self.random.random() < 0.9 else (n, 0) for n in window.spare]
            return [self._conv(x, window, channels, self.spell(window.spare)), self.slice(tuple(chomp))]
        if window.fit == "causal":
            before, padding = [self.pad(tuple((n, 0) for n in window.spare))], "0"
        elif max(window.stride) == 1 and self.random.random() < 0.3:
            padding = '"same"' if window.fit == "same" else self.random.choice(('"same"', '"valid"'))
        return [*before, self._conv(x, window, channels, padding)]

    def _conv(self, x: Step, window: Window, channels: int, padding: str) -> Recipe:
        stride, dilation = self.spell(window.stride), self.spell(window.dilation)
        groups = channels if channels == x.channels and self.random.random() < 0.3 else 1
        named = f"stride={stride}, padding={padding}, dilation={dilation}, groups={groups}"
        arguments = self.random.choice((named, f"{stride}, {padding}, {dilation}, {groups}"))
        if self.functional(0.2):
            weight = f"nn.Parameter(torch.rand{(channels, x.channels // groups, *window.kernel)})"
            call = f"F.conv{self.rank}d({{0}}, {{layer}}, None, {arguments})"
            return window.recipe("conv", call=call, layer=weight)
        if self.random.random() < 0.25:
            arguments += f", padding_mode={self.random.choice(('reflect', 'replicate', 'circular'))!r}"
        layer = f"nn.Conv{self.rank}d({x.channels}, {channels}, {self.spell(window.kernel)}, {arguments})"
        return window.recipe("conv", layer=layer)

    def _padding(self, window: Window) -> str:
        if window.fit == "same":
            return self.spell(tuple(n // 2 for n in window.spare))
        return self.spell(tuple(self.random.choice((0, n // 2, (n + 1) // 2, 1)) for n in window.spare))

    def pool(self, x: Step, window: Window) -> list[Recipe]:
        ceil = self.random.random() < 0.35
        halves = [
            (k - 1) // 2 if window.fit == "same" else self.random.randint(0, k // 2) for k in window.kernel
        ]
        padding = (0,) * self.rank if window.fit == "causal" else tuple(halves)
        arguments = self.spell(window.kernel)
        if window.stride != window.kernel or self.random.random() < 0.5:
            arguments += f", {self.spell(window.stride)}"
        arguments += f", padding={self.spell(padding)}" + ", ceil_mode=True" * ceil
        name, stand_in = "Avg", ""
        if max(window.dilation) > 1 or self.random.random() < 0.5:
            name, arguments = "Max", f"{arguments}, dilation={self.spell(window.dilation)}"
            per_axis = zip(window.kernel, window.stride, padding, window.dilation, strict=True)
            stand_in = f"summed_max_pool({{0}}, *{[(*numbers, ceil) for numbers in per_axis]})"
        if self.functional():
            call = f"F.{name.lower()}_pool{self.rank}d({{0}}, {arguments})"
            return [window.recipe("pool", call=call, stand_in=stand_in)]
        return [window.recipe("pool", layer=f"nn.{name}Pool{self.rank}d({arguments})", stand_in=stand_in)]

    def transposed(self, x: Step, window: Window, channels: int) -> list[Recipe]:
        surplus = [n + 1 - s for n, s in zip(window.spare, window.stride, strict=True)]
        if window.fit == "any":
            padding = tuple(self.random.randint(0, n // 2) for n in window.spare)
            extra = tuple(self.random.randrange(s) for s in window.stride)
        else:
            padding = tuple(0 if window.fit == "causal" else max((n + 1) // 2, 0) for n in surplus)
            forgotten = self.random.random() < 0.15
            extra = tuple(
                0 if forgotten else max(2 * p - n, 0) for p, n in zip(padding, surplus, strict=True)
            )
        arguments = f"{self.spell(window.stride)}, {self.spell(padding)}, {self.spell(extra)}"
        arguments += f", dilation={self.spell(window.dilation)}"
        if self.functional(0.2):
            weight = f"nn.Parameter(torch.rand{(x.channels, channels, *window.kernel)})"
            call = f"F.conv_transpose{self.rank}d({{0}}, {{layer}}, None, {arguments})"
            return [window.recipe("transposed", call=call, layer=weight)]
        sizes = f"{x.channels}, {channels}, {self.spell(window.kernel)}"
        return [window.recipe("transposed", layer=f"nn.ConvTranspose{self.rank}d({sizes}, {arguments})")]

    def upsample(self, x: Step, factor: Axes) -> Recipe:
        modes = ["nearest", "nearest", "nearest-exact", LINEAR_MODES[self.rank], LINEAR_MODES[self.rank]]
        mode = self.random.choice(modes + ["bicubic"] * (self.rank == 2))
        arguments = f"scale_factor={self.spell(factor)}, mode={mode!r}"
        # Only at a factor of 2 do aligned corners have the nominal taps all through the middle of the map.
        if "nearest" not in mode and set(factor) == {2} and not self.program.causal:
            arguments += f", align_corners={self.random.random() < 0.4}"
        scale = tuple(Fraction(1, f) for f in factor)
        if self.functional(0.1) and mode == "nearest":
            call = "{0}" + "".join(f".repeat_interleave({f}, dim={2 + i})" for i, f in enumerate(factor))
            return Recipe("resize", call, scale=scale, slack=1)
        if self.functional(0.5):
            return Recipe("resize", f"F.interpolate({{0}}, {arguments})", scale=scale, slack=3)
        return Recipe("resize", layer=f"nn.Upsample({arguments})", scale=scale, slack=3)

    def resize_like(self) -> Recipe | None:
        mode = self.random.choice(("nearest", LINEAR_MODES[self.rank]))
        size = self.random.choice(("{1}.shape[2:]", f"{{1}}.size()[-{self.rank}:]"))
        return Recipe(
            "resize", f"F.interpolate({{0}}, size={size}, mode={mode!r})", slack=3, follows_size=True
        )

    def pad(self, margins: Margins) -> Recipe:
        mode = self.random.choice(("constant",) * (16 if self.program.causal else 4) + tuple(PAD_LAYERS))
        amounts = tuple(amount for pair in reversed(margins) for amount in pair)
        if self.functional(0.6):
            return Recipe("move", f"F.pad({{0}}, {amounts}, mode={mode!r})", slack=widest(margins))
        return Recipe("move", layer=f"nn.{PAD_LAYERS[mode]}Pad{self.rank}d({amounts})", slack=widest(margins))

    def crop(self, margins: Margins) -> Recipe:
        if self.functional(0.7):
            return self.slice(margins)
        amounts = tuple(-amount for pair in reversed(margins) for amount in pair)
        return Recipe("move", layer=f"nn.ConstantPad{self.rank}d({amounts}, 0.0)", slack=widest(margins))

    def pad_like(self) -> Recipe:
        gaps = [f"({{1}}.size({d}) - {{0}}.size({d}))" for d in range(self.rank + 1, 1, -1)]
        amounts = ", ".join(f"{gap} // 2, {gap} - {gap} // 2" for gap in gaps)
        return Recipe("move", f"F.pad({{0}}, [{amounts}])", slack=8, aligned_by_size=True)

    def rearrange(self, x: Step) -> Recipe:
        if self.layers_only:
            return self.pointwise(x)
        last = (0, *range(2, self.rank + 2), 1)
        back = (0, self.rank + 1, *range(1, self.rank + 1))
        linear = f"nn.Linear({x.channels}, {self.channels()})"
        options = [
            Recipe("pointwise", f"{{layer}}({{0}}.permute{last}).permute{back}", linear, permutes_back=True),
            Recipe(
                "move", "F.pad({0}.movedim(1, -1), (0, 0, 2, 0)).movedim(-1, 1)", slack=2, permutes_back=True
            ),
            Recipe("move", "{0}.flatten(2).reshape({0}.shape)"),
            Recipe("move", "{0}.narrow(2, 1, {0}.size(2) - 1)", slack=1),
            Recipe("pointwise", "torch.cat([{0}, {0}], 1).chunk(2, dim=1)[1]"),
        ]
        if not self.program.causal:
            mode = self.random.choice(("nearest", "nearest-exact", LINEAR_MODES[self.rank]))
            halved = f"F.interpolate({{0}}, scale_factor=0.5, mode={mode!r})"
            options.append(Recipe("move", halved, scale=(Fraction(2),) * self.rank, slack=3))
        options.append(Recipe("move", f"torch.roll({{0}}, {self.random.choice((1, -2))}, -1)", slack=2))
        if self.rank == 1:
            width, centred = self.random.choice((6, 3)), self.random.random() < 0.5
            stft = f"torch.stft({{0}}.sum(1), 6, 2, {width}, center={centred}, return_complex=True)"
            options.append(Recipe("pool", f"{stft}.abs()", scale=(Fraction(2),), slack=8))
        if self.rank > 1:
            options += [Recipe("move", "{0}.transpose(-1, -2)", swaps_axes=True)] * 3
        if self.rank == 2 and not self.program.free:
            doubled = (Fraction(1, 2),) * 2
            options += [
                Recipe("move", "F.pixel_shuffle({0}.repeat(1, 4, 1, 1), 2)", scale=doubled, slack=1),
                Recipe("move", "F.pixel_unshuffle({0}, 2)", scale=(Fraction(2),) * 2, slack=2),
            ]
        return self.random.choice(options)

    def pointwise(self, x: Step) -> Recipe:
        if self.functional(0.5):
            calls = (
                "F.relu({0})",
                "torch.tanh({0})",
                "{0} * 0.5 + 1",
                "{0}.sigmoid()",
                "F.softmax({0}, dim=1)" if x.channels > 1 else "{0}.exp()",  # of one value, it is a constant
            )
            return Recipe("pointwise", self.random.choice(calls), stand_in="{0} * 1")
        layers = ("nn.ReLU()", "nn.GELU()", "nn.Dropout(0.1)", f"nn.BatchNorm{self.rank}d({x.channels})")
        return Recipe("pointwise", layer=self.random.choice(layers), stand_in="{0} * 1")

    def statistics(self, x: Step) -> Recipe:
        spatial = tuple(range(2, self.rank + 2))
        calls = (
            f"{{0}} * {{0}}.mean({spatial}, keepdim=True).sigmoid()",
            f"{{0}} * F.adaptive_avg_pool{self.rank}d({{0}}, 1)",
            "F.softmax({0} / {0}.detach().max(), dim=-1)",
        )
        if self.functional(0.4):
            return Recipe("pointwise", self.random.choice(calls), stand_in="{0} * 1", pools_statistics=True)
        layer = self.random.choice(
            (f"nn.GroupNorm(1, {x.channels})", f"nn.InstanceNorm{self.rank}d({x.channels})")
        )
        return Recipe("pointwise", layer=layer, stand_in="{0} * 1", pools_statistics=True)

    def merge(self, elementwise: bool) -> Recipe:
        if not elementwise:
            return Recipe(
                "merge", self.random.choice(("torch.cat([{0}, {1}], dim=1)", "torch.cat(({0}, {1}), 1)"))
            )
        calls = ("{0} + {1}", "{0} + {1}", "{0} * {1}", "torch.add({0}, {1})", "torch.maximum({0}, {1})")
        return Recipe("merge", self.random.choice(calls), stand_in="{0} + {1}")

    def head(self, x: Step, features: int) -> list[Recipe]:
        if self.program.free or self.random.random() < 0.2:
            pool = Recipe("flatten", layer=f"nn.AdaptiveAvgPool{self.rank}d(1)")
            return [
                pool,
                Recipe("flatten", layer="nn.Flatten()"),
                Recipe("head", layer=f"nn.Linear({x.channels}, 2)"),
            ]
        flatten = Recipe("flatten", layer="nn.Flatten()")
        if self.functional(0.7):
            calls = ("torch.flatten({0}, 1)", "{0}.reshape({0}.size(0), -1)", f"{{0}}.reshape(1, {features})")
            flatten = Recipe("flatten", self.random.choice(calls))
        return [flatten, Recipe("head", layer=f"nn.Linear({features}, 2)")]

    def dubious(self, x: Step) -> Recipe:
        pick, n, c = self.random.choice, self.rank, x.channels
        stride, wrong_length = pick((1, 2)), (3,) * pick((n, n + 1))
        keyword = pick(("padding", "padding_mode"))
        mode = pick(("nearest", "linear", "bilinear"))
        layers = (
            f"nn.Conv{n}d({c}, 2, 3, stride={stride}, padding={pick(('same', 'valid', 'SAME', 'causal'))!r})",
            f"nn.Conv{n}d({c}, 2, 3, {pick(('stride', 'dilation'))}={pick((0, 1, -1))})",
            f"nn.Conv{n}d({c}, 2, 3, padding={pick(('3 / 2', '3 // 2', '-1'))})",
            f"nn.Conv{n}d({c}, 2, {pick(('0', '3.0', str(wrong_length)))})",
            f"nn.Conv{n}d({c}, {pick((2, 3))}, 1, groups={pick((1, 2, 3))})",
            f"nn.Conv{n}d({c}, 2, 3, padding=1, padding_mode={pick(('zeros', 'zero', 'constant'))!r})",
            f"nn.ConvTranspose{n}d({c}, 2, 3, {stride}, 1, {pick((1, 2))}, dilation={pick((1, 1, 3))})",
            f"nn.ConvTranspose{n}d({c}, 2, 3, {keyword}={pick(('same', 'reflect'))!r})",
            f"nn.{pick(('Max', 'Avg'))}Pool{n}d({pick((2, 3))}, 1, {pick((1, 2, 'same'))!r})",
            f"nn.Upsample(scale_factor=2, mode={mode!r}, align_corners=False)",
            f"nn.Upsample({pick(('size=8, scale_factor=2', 'size=8.0'))})",
        )
        misfits = (
            f"nn.Conv{pick(('', 'Transpose'))}{n}d({c + pick((0, 1, 1))}, 2, 1)",
            f"nn.BatchNorm{n}d({c + pick((0, 1, 1))})",
            f"nn.{pick(('Conv', 'ConvTranspose'))}{max(n - 1, 1)}d({c}, 2, 1)",
            f"nn.BatchNorm{pick((1, 2, 3))}d({c})",
        )
        return Recipe("move", layer=pick(pick((layers, layers, misfits))))
