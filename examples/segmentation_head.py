"""Trains a segmentation head through `interpolate`, beside PyTorch's own. Needs `jitresample[torch]`."""

import torch
from torch import nn

from jitresample.interop.torch import interpolate

CLASSES, STEPS = 5, 20


def train(interpolate):
    """The loss at each step of learning to label 128x128 pixels from 16x16 features."""
    torch.manual_seed(0)
    features = torch.randn(4, 32, 16, 16).contiguous(memory_format=torch.channels_last)
    labels = nn.functional.interpolate(features[:, :CLASSES], (128, 128), mode="bilinear").argmax(1)
    head = nn.Conv2d(32, CLASSES, 1)
    optimizer = torch.optim.SGD(head.parameters(), lr=2)
    losses = []
    for _ in range(STEPS):
        scores = interpolate(head(features), labels.shape[1:], mode="bilinear")
        loss = nn.functional.cross_entropy(scores, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    ours, theirs = train(interpolate), train(nn.functional.interpolate)
    print(f"jitresample: loss {ours[0]:.4f} to {ours[-1]:.4f}")
    print(f"PyTorch:     loss {theirs[0]:.4f} to {theirs[-1]:.4f}")
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=0)
