"""Four loader workers that decode frames and sound, and that the GPU waits for.

A step's time is therefore the workers' time for a batch, over four.
"""

import glob
import tempfile
import wave
from pathlib import Path

import numpy as np
import torch
import torchaudio
from PIL import Image
from slices import serve
from torch import nn
from torchvision import transforms

BATCH = 16
BATCHES = 8
FRAMES = 1000
SAMPLE_RATE = 16000


def make_clip(folder: Path) -> None:
    noise = np.random.randint(0, 255, (24, 24, 3), dtype=np.uint8)
    picture = Image.fromarray(noise).resize((192, 192))
    for frame in range(FRAMES):
        picture.save(folder / f"{frame:05d}.jpg")
    with wave.open(str(folder / "audio.wav"), "wb") as sound:
        sound.setnchannels(1)
        sound.setsampwidth(2)
        sound.setframerate(SAMPLE_RATE)
        sound.writeframes(np.random.randint(-9000, 9000, SAMPLE_RATE * 60, np.int16).tobytes())


class Clips:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.to_tensor = transforms.Compose([transforms.Resize((192, 192)), transforms.ToTensor()])
        self.to_mel = nn.Sequential(
            torchaudio.transforms.MelSpectrogram(SAMPLE_RATE, 800, hop_length=200, n_mels=80),
            torchaudio.transforms.AmplitudeToDB(),
        )

    def __len__(self) -> int:
        return BATCH * BATCHES

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        frames = sorted(glob.glob(f"{self.folder}/*.jpg"))
        window = [self.to_tensor(Image.open(frame)) for frame in frames[index : index + 5]]
        with wave.open(str(self.folder / "audio.wav")) as sound:
            samples = np.frombuffer(sound.readframes(sound.getnframes()), np.int16)
        mel = self.to_mel(torch.from_numpy(samples.astype(np.float32) / 32768)).T
        return torch.cat(window)[:, 96:], mel[None, 3 * index : 3 * index + 16].clone()


def encoder(channels: int) -> nn.Module:
    layers = []
    for width in (32, 64, 128, 256, 512):
        layers += [nn.Conv2d(channels, width, 3, 2, 1), nn.BatchNorm2d(width), nn.ReLU()]
        channels = width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()).cuda()


def main(folder: Path) -> None:
    make_clip(folder)
    face, voice = encoder(15), encoder(1)
    optimizer = torch.optim.Adam([*face.parameters(), *voice.parameters()], 1e-4)
    loader = torch.utils.data.DataLoader(
        Clips(folder), BATCH, shuffle=True, num_workers=4, persistent_workers=True
    )

    def epoch() -> None:
        for window, mel in loader:
            optimizer.zero_grad()
            (-torch.cosine_similarity(face(window.cuda()), voice(mel.cuda()))).mean().backward()
            optimizer.step()
        torch.cuda.synchronize()

    serve(epoch, BATCHES)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
