"""Random resized crops in the workers of a PyTorch DataLoader. Needs `jitresample[torch]`.

After `jitresample warmup`, no worker begins by compiling.
"""

import multiprocessing

import torch
from torch.utils.data import DataLoader, Dataset

import jitresample as jr

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Crops(Dataset):
    def __len__(self):
        return 64

    def __getitem__(self, index):
        photo = torch.randint(256, (375, 500, 3), dtype=torch.uint8).numpy()  # stands for a decoded photo
        box = [*torch.randint(100, (2,)).tolist(), *torch.randint(100, 275, (2,)).tolist()]  # top, left, height, width
        batch = jr.preprocess([photo], (224, 224), boxes=[box], flips=torch.rand(1) < 0.5, mean=MEAN, std=STD)
        return torch.from_numpy(batch[0])


if __name__ == "__main__":
    for method in sorted({"fork", "spawn"}.intersection(multiprocessing.get_all_start_methods())):
        batches = list(DataLoader(Crops(), batch_size=16, num_workers=2, multiprocessing_context=method))
        print(f"{method}: {len(batches)} batches of {tuple(batches[0].shape)}, mean {batches[0].mean():.2f}")
