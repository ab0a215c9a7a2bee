"""Random resized crops in the workers of a PyTorch DataLoader. Needs `jitresample[torch]`."""

import torch
from torch.utils.data import DataLoader, Dataset

from jitresample.interop.torch import interpolate


class Crops(Dataset):
    def __len__(self):
        return 64

    def __getitem__(self, index):
        # Stands for a decoded photo: uint8, with its channels last in memory.
        photo = torch.randint(256, (375, 500, 3), dtype=torch.uint8).permute(2, 0, 1)
        top, left = torch.randint(100, (2,)).tolist()
        crop = photo[None, :, top : top + 270, left : left + 360]  # a view, read in place
        return interpolate(crop, (224, 224), mode="bilinear", antialias=True)[0]


if __name__ == "__main__":
    for batch in DataLoader(Crops(), batch_size=16, num_workers=2):
        print(f"batch {tuple(batch.shape)} of {batch.dtype}, mean {batch.float().mean():.1f}")
