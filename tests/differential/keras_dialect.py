"""Steps as Keras spells them."""

from __future__ import annotations

import dataclasses
from fractions import Fraction

from .dialect import Dialect, Margins, Window, widest
from .program import Axes, Recipe, Step


class KerasDialect(Dialect):
    @property
    def _format(self) -> str:
        return "" if self.program.channels_last else ', data_format="channels_first"'

    @property
    def _channel_axis(self) -> int:
        return -1 if self.program.channels_last else 1

    @property
    def _spatial(self) -> Axes:
        return tuple(self.program.first_spatial + axis for axis in self.program.axes)

    @property
    def _has_layers_for_sizes(self) -> bool:
        """`Cropping1D` and `UpSampling1D` know no data format."""
        return self.rank > 1 or self.program.channels_last

    def _padding(self, window: Window) -> str:
        if window.fit == "any":
            return self.random.choice(("same", "valid"))
        return "same" if window.fit == "same" else "valid"

    def conv(self, x: Step, window: Window, channels: int) -> list[Recipe]:
        padding, before = self._padding(window), []
        kernel, strides = self.spell(window.kernel), self.spell(window.stride)
        names = ["Conv", "Conv", "Conv"] * (max(window.stride) == 1 or max(window.dilation) == 1)
        if self.rank < 3:
            names += ["SeparableConv"] + ["DepthwiseConv"] * (channels == x.channels)
        name = self.random.choice(names or ["Conv"])
        if window.fit == "causal" and name == "Conv":
            padding = "causal"
        elif window.fit == "causal":
            before = [self.pad(tuple((n, 0) for n in window.spare))]
        arguments = self.random.choice((f"{strides}, {padding!r}", f"strides={strides}, padding={padding!r}"))
        arguments += f", dilation_rate={self.spell(window.dilation)}{self._format}"
        by_size = padding == "same" and max(window.stride) > 1
        if name == "Conv" and padding != "causal" and self.functional(0.15):
            call = f"ops.conv({{0}}, ops.ones({(*window.kernel, x.channels, channels)}), {arguments})"
            return [window.recipe("conv", call=call, aligned_by_size=by_size)]
        filters = "" if name == "DepthwiseConv" else f"{channels}, "
        layer = f"layers.{name}{self.rank}D({filters}{kernel}, {arguments})"
        return [*before, window.recipe("conv", layer=layer, aligned_by_size=by_size)]

    def pool(self, x: Step, window: Window) -> list[Recipe]:
        window = Window(window.kernel, window.stride, (1,) * self.rank, window.fit)
        padding = self._padding(window)
        if self.rank == 3 and padding == "same":
            # On the PyTorch backend alone, a wider 3-D average pool refuses a map that is shorter than it.
            window = dataclasses.replace(window, kernel=tuple(min(size, 2) for size in window.kernel))
        arguments = self.spell(window.kernel)
        if window.stride != window.kernel or self.random.random() < 0.5:
            arguments += f", {self.spell(window.stride)}"
        arguments += f", padding={padding!r}{self._format}"
        name = self.random.choice(("Max", "Average"))
        details = {
            "stand_in": f"ops.average_pool({{0}}, {arguments})" * (name == "Max"),
            "aligned_by_size": padding == "same" and max(window.stride) > 1,
        }
        if self.functional(0.15):
            return [window.recipe("pool", call=f"ops.{name.lower()}_pool({{0}}, {arguments})", **details)]
        return [window.recipe("pool", layer=f"layers.{name}Pooling{self.rank}D({arguments})", **details)]

    def transposed(self, x: Step, window: Window, channels: int) -> list[Recipe]:
        if max(window.stride) > 1:
            window = Window(window.kernel, window.stride, (1,) * self.rank, window.fit)
        arguments = f"{self.spell(window.kernel)}, {self.spell(window.stride)}, {self._padding(window)!r}"
        if window.fit == "any" and self.random.random() < 0.4:
            arguments += f", output_padding={self.spell(tuple(map(self.random.randrange, window.stride)))}"
        arguments += f", dilation_rate={self.spell(window.dilation)}{self._format}"
        return [
            window.recipe("transposed", layer=f"layers.Conv{self.rank}DTranspose({channels}, {arguments})")
        ]

    def upsample(self, x: Step, factor: Axes) -> Recipe:
        scale = tuple(Fraction(1, f) for f in factor)
        if not self._has_layers_for_sizes:
            return Recipe("resize", f"ops.repeat({{0}}, {factor[0]}, axis=2)", scale=scale, slack=1)
        arguments = str(factor[0]) if self.rank == 1 else self.spell(factor) + self._format
        # At a factor of 3, single precision gives weight to taps that nominally have none.
        if self.rank == 2 and 3 not in factor:
            arguments += f", interpolation={self.random.choice(('nearest', 'bilinear', 'bicubic'))!r}"
        return Recipe("resize", layer=f"layers.UpSampling{self.rank}D({arguments})", scale=scale, slack=3)

    def resize_like(self) -> Recipe | None:
        if self.rank != 2 or self.program.free:
            return None
        size = "{{1}}.shape[{}], {{1}}.shape[{}]".format(*self._spatial)
        mode = self.random.choice(("nearest", "bilinear"))
        call = f"ops.image.resize({{0}}, ({size}), interpolation={mode!r}{self._format})"
        return Recipe("resize", call, slack=3, follows_size=True)

    def _margins(self, margins: Margins) -> str:
        if self.rank == 1:
            return self.spell(margins[0])
        if all(before == after for before, after in margins):
            return self.spell(tuple(before for before, _ in margins))
        return repr(margins)

    def _all_axes(self, pairs: list[str]) -> str:
        pairs = [*pairs, "(0, 0)"] if self.program.channels_last else ["(0, 0)", *pairs]
        return f"[(0, 0), {', '.join(pairs)}]"

    def pad(self, margins: Margins) -> Recipe:
        if self.functional():
            mode = self.random.choice(("constant", "constant", "reflect"))
            call = f"ops.pad({{0}}, {self._all_axes(list(map(str, margins)))}, mode={mode!r})"
            return Recipe("move", call, slack=widest(margins))
        layer = f"layers.ZeroPadding{self.rank}D({self._margins(margins)}{self._format})"
        return Recipe("move", layer=layer, slack=widest(margins))

    def crop(self, margins: Margins) -> Recipe:
        if self.functional() or not self._has_layers_for_sizes:
            return self.slice(margins)
        layer = f"layers.Cropping{self.rank}D({self._margins(margins)}{self._format})"
        return Recipe("move", layer=layer, slack=widest(margins))

    def pad_like(self) -> Recipe:
        pairs = [f"(0, {{1}}.shape[{dim}] - {{0}}.shape[{dim}])" for dim in self._spatial]
        return Recipe("move", f"ops.pad({{0}}, {self._all_axes(pairs)})", slack=8)

    def rearrange(self, x: Step) -> Recipe:
        if self.rank == 1 or self.random.random() < 0.3:
            dense = Recipe("pointwise", layer=f"layers.Dense({self.channels()})")
            return dense if self.program.channels_last else self.pointwise(x)
        a, b = self._spatial[-2:]
        if self.functional():
            return Recipe("move", f"ops.swapaxes({{0}}, {a}, {b})", swaps_axes=True)
        order = tuple({a: b, b: a}.get(dim, dim) for dim in range(1, self.rank + 2))
        return Recipe("move", layer=f"layers.Permute({order})", swaps_axes=True)

    def pointwise(self, x: Step) -> Recipe:
        if self.functional():
            calls = ("ops.relu({0})", "keras.activations.tanh({0})", "{0} * 0.5 + 1")
            return Recipe("pointwise", self.random.choice(calls), stand_in="{0} * 1")
        layers = (
            "layers.ReLU()",
            'layers.Activation("gelu")',
            "layers.Dropout(0.1)",
            f"layers.BatchNormalization(axis={self._channel_axis})",
            f"layers.LayerNormalization(axis={self._channel_axis})",
        )
        return Recipe("pointwise", layer=self.random.choice(layers), stand_in="{0} * 1")

    def statistics(self, x: Step) -> Recipe:
        details = {"stand_in": "{0} * 1", "pools_statistics": True}
        if self.functional(0.5):
            pool = f"layers.GlobalAveragePooling{self.rank}D(keepdims=True{self._format})"
            if self.random.random() < 0.5:
                return Recipe("pointwise", "{0} * {layer}({0})", pool, **details)
            return Recipe("pointwise", f"{{0}} - ops.mean({{0}}, {self._spatial}, keepdims=True)", **details)
        return Recipe(
            "pointwise", layer=f"layers.GroupNormalization(1, axis={self._channel_axis})", **details
        )

    def merge(self, elementwise: bool) -> Recipe:
        axis = self._channel_axis
        if self.functional(0.4):
            sums = ("{0} + {1}", "layers.add([{0}, {1}])", "ops.add({0}, {1})")
            joins = (f"{name}.concatenate([{{0}}, {{1}}], axis={axis})" for name in ("ops", "layers"))
            return Recipe("merge", self.random.choice(sums if elementwise else tuple(joins)))
        if not elementwise:
            return Recipe("merge", "{layer}([{0}, {1}])", f"layers.Concatenate(axis={axis})")
        name = self.random.choice(("Add", "Add", "Multiply", "Average", "Maximum"))
        return Recipe("merge", "{layer}([{0}, {1}])", f"layers.{name}()", stand_in="{0} + {1}")

    def head(self, x: Step, features: int) -> list[Recipe]:
        if self.program.free or self.random.random() < 0.2:
            flatten = f"layers.GlobalAveragePooling{self.rank}D({self._format[2:]})"
        else:
            flatten = self.random.choice(("layers.Flatten()", *[f"layers.Reshape(({features},))"] * 3))
        return [Recipe("flatten", layer=flatten), Recipe("head", layer="layers.Dense(2)")]

    def dubious(self, x: Step) -> Recipe:
        pick, n = self.random.choice, self.rank
        stride, wrong_length = pick((1, 2)), (3,) * pick((n, n + 1))
        # A pool's padding is only checked on an `Input`. On data, the PyTorch backend takes any word.
        is_symbolic = self.program.style != "class"
        pool_paddings = ("same", "causal", "full") if is_symbolic else ("same", "valid")
        layers = (
            f"Conv{n}D{pick(('', 'Transpose'))}(2, 3, strides={stride}, dilation_rate=2",
            f"Conv{n}D(2, 3, padding={pick(('SAME', 'causal', 'full', 1))!r}",
            f"Conv{n}D(2, 3, {pick(('strides', 'dilation_rate'))}={pick((0, 1, -1))}",
            f"Conv{n}D(2, {pick(('0', '3.0', str(wrong_length)))}",
            f"Conv{n}D({pick((2, 3))}, 1, groups={pick((1, 2, 3))}",
            f"Conv{n}DTranspose(2, 3, {stride}, output_padding={pick((1, 2))}",
            f"Conv{n}DTranspose(2, 3, padding={pick(('same', 'causal'))!r}",
            f"{pick(('Max', 'Average'))}Pooling{n}D(2, 1, {pick(pool_paddings)!r}",
            f"MaxPooling{n}D({pick(('0', '2', str(wrong_length)))}, 1",
            f"Conv{pick((1, 2, 3))}D(2, 1",
            f"Conv{n}D(2, 3, {pick(('dilation', 'dilation_rate'))}=1",
            f"ZeroPadding{n}D({pick((1, (1, 1, 1, 1), ((1, 1),) * (n + 1)))}",
        )
        symbolic = "{layer}.compute_output_shape(tuple({0}.shape)) and " * is_symbolic
        layer = f"layers.{pick(layers)}{self._format})"
        return Recipe("move", layer=layer, stand_in=symbolic + "{layer}({0})")
