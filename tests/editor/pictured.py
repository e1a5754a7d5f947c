"""Three models of very different build, which the page must keep legible."""

TCN = """\
from torch import nn


# rflint: input=(1, 1, None) rate=50Hz min-rf=2s
class TCN(nn.Module):
    def __init__(self, dilations=(1, 2, 8, 16, 16)):
        super().__init__()
        self.levels = nn.ModuleList(nn.Conv1d(1, 1, 3, padding=d, dilation=d) for d in dilations)

    def forward(self, x):
        for level in self.levels:
            x = level(x).relu()
        return x
"""

UNET = """\
import torch
from torch import nn


def block(before, after):
    first = nn.Conv2d(before, after, 3, padding=1)
    return nn.Sequential(first, nn.ReLU(), nn.Conv2d(after, after, 3, padding=1))


# rflint: input=(1, 3, None, None) min-rf=128
class UNet(nn.Module):
    def __init__(self, widths=(16, 32, 64)):
        super().__init__()
        self.down = nn.ModuleList(block(a, b) for a, b in zip((3, *widths), widths))
        self.pool = nn.MaxPool2d(2)
        self.bottom = block(widths[-1], 2 * widths[-1])
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, stride=2) for w in reversed(widths))
        self.fuse = nn.ModuleList(block(2 * w, w) for w in reversed(widths))
        self.head = nn.Conv2d(widths[0], 1, 1)

    def forward(self, x):
        skips = []
        for down in self.down:
            skips.append(down(x))
            x = self.pool(skips[-1])
        x = self.bottom(x)
        for up, fuse in zip(self.up, self.fuse):
            x = fuse(torch.cat([up(x), skips.pop()], dim=1))
        return self.head(x)
"""

RESNET50 = """\
from torch import nn


class Bottleneck(nn.Module):
    def __init__(self, before, width, stride):
        super().__init__()
        self.a = nn.Conv2d(before, width, 1)
        self.b = nn.Conv2d(width, width, 3, stride, padding=1)
        self.c = nn.Conv2d(width, 4 * width, 1)
        self.skip = nn.Identity() if before == 4 * width else nn.Conv2d(before, 4 * width, 1, stride)

    def forward(self, x):
        return self.c(self.b(self.a(x))) + self.skip(x)


# rflint: input=(1, 3, 224, 224)
def resnet50():
    layers, before = [nn.Conv2d(3, 64, 7, 2, 3), nn.MaxPool2d(3, 2, 1)], 64
    for width, count, stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
        for index in range(count):
            layers.append(Bottleneck(before, width, 1 if index else stride))
            before = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2048, 1000))
"""
