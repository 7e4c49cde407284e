from torch.optim.optimizer import Optimizer


class SGD(Optimizer):
    def step(self) -> None:
        pass
