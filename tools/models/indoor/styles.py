"""Changes of light and tone that only the student sees, so that it learns shapes and not looks."""

import torch
from torch.nn import functional


def restyled(pixels: torch.Tensor) -> torch.Tensor:
    """(n, rows, cols, 4), whose fourth channel is left alone."""

    def between(low: float, high: float, share: float = 1, shape=(1, 1, 1)) -> torch.Tensor:
        """For each image, and zero except in that share of them."""
        values = torch.rand(len(pixels), *shape, device=pixels.device) * (high - low) + low
        return values * (torch.rand_like(values[:, :1, :1, :1]) < share)

    colours = pixels[..., :3].permute(0, 3, 1, 2) / 255
    size = colours.shape[2:]
    smooth = functional.interpolate(functional.avg_pool2d(colours, 8), size, mode="bilinear")
    colours = colours + between(-0.25, 0.8, 0.35) * (colours - smooth)
    colours = colours + between(-0.3, 0.9, 0.4) * (colours - colours.mean(1, keepdim=True))
    waves = colours * between(3, 12) + between(0, 6.3) + between(0, 2, 0.5, (3, 1, 1))
    colours = colours + between(0.03, 0.15, 0.2) * waves.sin()
    light = functional.interpolate(between(-0.5, 0.5, 0.4, (1, 4, 5)).exp(), size, mode="bilinear")
    colours = (255 * colours * light).clamp(0, 255).permute(0, 2, 3, 1)
    return torch.cat([colours, pixels[..., 3:].float()], -1)
